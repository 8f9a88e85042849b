// Package rows reads the rows of a sweep on several cores, and hands them over in order.
package rows

import (
	"cmp"
	"runtime"
	"sync"

	"linktest/results"
)

const (
	maxReaders = 4 // more would wait for the one goroutine that visits
	ahead      = 2 // batches that a reader may have in hand
	// batchCells is about what a batch holds. Handing over costs more than reading the short row of a sampled run.
	batchCells = 16384
)

type batch[Row any] struct {
	rows []Row
	err  error
}

type reader[Row any] struct{ free, full chan batch[Row] }

// Each calls visit with the row of each rank, in their order, while other goroutines call read for the next ones.
// A Row is used again once visit has returned, so read can keep its buffers there.
func Each[Row any](sweep *results.Sweep, ranks []int32, read func(row *Row, from int32) error, visit func(*Row)) error {
	if len(ranks) == 0 {
		return nil
	}
	// A rank has about one cell for each step.
	size := min(max(batchCells/cmp.Or(len(sweep.Steps), len(ranks)), 1), len(ranks))
	batches := (len(ranks) + size - 1) / size
	ranksOf := func(i int) []int32 { return ranks[i*size : min((i+1)*size, len(ranks))] }

	readers := make([]reader[Row], min(runtime.GOMAXPROCS(0), maxReaders, batches))
	var running sync.WaitGroup
	defer running.Wait()
	for first := range readers {
		r := reader[Row]{make(chan batch[Row], ahead), make(chan batch[Row], ahead)}
		readers[first] = r
		defer close(r.free)
		for range min(ahead, batches) {
			r.free <- batch[Row]{rows: make([]Row, size)}
		}
		running.Go(func() {
			for i := first; i < batches; i += len(readers) {
				b, open := <-r.free
				if !open {
					return
				}
				b.fill(ranksOf(i), read)
				r.full <- b
			}
		})
	}
	for i := range batches {
		r := readers[i%len(readers)]
		b := <-r.full
		if b.err != nil {
			return b.err
		}
		for k := range ranksOf(i) {
			visit(&b.rows[k])
		}
		r.free <- b
	}
	return nil
}

func (b *batch[Row]) fill(ranks []int32, read func(*Row, int32) error) {
	for k := 0; k < len(ranks) && b.err == nil; k++ {
		b.err = read(&b.rows[k], ranks[k])
	}
}
