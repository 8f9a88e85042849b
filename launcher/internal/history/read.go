package history

import (
	"runtime"
	"slices"
	"sync"

	"linktest/diagnose"
	"linktest/internal/base/units"
	"linktest/launcher/internal/resultfile"
)

const (
	// maxReaders bounds the memory that reading takes, and the load on a login node.
	maxReaders = 4
	// batchFiles are read before their sweeps' lists of devices, which are large, give way to their tests.
	batchFiles = 8 * maxReaders
)

// observeAll reads the files side by side.
func observeAll(files []string, style units.Style, c *cache) (all []*observation) {
	var seen tests
	turns := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxReaders))
	for batch := range slices.Chunk(files, batchFiles) {
		observations := make([]*observation, len(batch))
		var readers sync.WaitGroup
		for i, path := range batch {
			turns <- struct{}{}
			readers.Go(func() {
				observations[i] = observe(path, style, c)
				<-turns
			})
		}
		readers.Wait()
		for _, o := range observations {
			seen.assign(o)
		}
		all = append(all, observations...)
	}
	return all
}

func observe(path string, style units.Style, c *cache) *observation {
	entry := c.entryFor(path, style)
	if o := load(entry); o != nil {
		o.Stamp = o.Stamp.at(path)
		return o
	}
	run, closeFile, err := openWhole(path)
	if err != nil {
		return &observation{Stamp: stamp{path: path}, err: err}
	}
	defer closeFile() //nolint:errcheck // only read
	r, err := resultfile.Judge(run, path, diagnose.Options{Sample: sampleFor(run), Units: string(style)})
	if err != nil {
		return &observation{Stamp: stamp{path: path}, err: err}
	}
	o := newObservation(run, r, path)
	// A baseline that is not in the file may come and go, and the file may have changed while it was judged.
	selfContained := run.Inputs.Baseline.Path == "" || run.Inputs.Baseline.Packed != nil
	if selfContained && entry != "" && entry == c.entryFor(path, style) {
		store(entry, o)
	}
	return o
}
