package history

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/nights"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCache(t *testing.T) *cache {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return openCache()
}

func TestTheCacheChangesNoHistory(t *testing.T) {
	folder := t.TempDir()
	c := cluster(6)
	c.Slowdown = during(4, 7, 3, 2)
	c.Adjust = func(_ int, run *results.Run) {
		useDevice(run, "fab0")
		run.Settings.Limits.MinBandwidth = 8e9
	}
	must(t, c.Write(folder, 9))
	want, err := Read([]string{folder}, "bits")
	must(t, err)
	wantChanges(t, want, "host:n0002 repaired night-004.sion night-007.sion")
	kept := newCache(t)
	for _, state := range []string{"empty", "full", "damaged"} {
		if state == "damaged" {
			entry := kept.entryFor(filepath.Join(folder, nights.Name(4)), "bits")
			data, err := os.ReadFile(entry)
			must(t, err)
			data[len(data)/2]++
			must(t, os.WriteFile(entry, data, 0o600))
		}
		if got, err := Read([]string{folder}, "bits"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("with the cache %s: %v\n%+v\nwant %+v", state, err, got, want)
		}
	}
	if files, _ := os.ReadDir(folder); len(files) != 9 {
		t.Errorf("the folder of results has gained a file: %v", files)
	}
}

func TestAnEntryServesOneContentOfAFileAndOneProgram(t *testing.T) {
	path := filepath.Join(t.TempDir(), "night.sion")
	c, kept := cluster(6), newCache(t)
	c.Slowdown = during(1, 2, 3, 2)
	must(t, nights.Save(path, c.Run(0)))
	const planted = "from the cache"
	o := observe(path, "bits", kept)
	o.Run.Reason = planted
	store(kept.entryFor(path, "bits"), o)
	if got := observe(path, "bits", kept).Run.Reason; got != planted {
		t.Errorf("the file was judged again: %s", got)
	}
	if observe(path, "bytes", kept).Run.Reason == planted {
		t.Error("other units got the entry")
	}
	if observe(path, "bits", &cache{folder: kept.folder, program: []byte("newer")}).Run.Reason == planted {
		t.Error("another program got the entry")
	}
	must(t, os.WriteFile(path+".000001", []byte("more"), 0o600))
	if observe(path, "bits", kept).Run.Reason == planted {
		t.Error("the file got the entry with a further part")
	}
	before, err := os.Stat(path)
	must(t, errors.Join(err, os.Remove(path+".000001"), os.Remove(path), nights.Save(path, c.Run(1))))
	must(t, os.Chtimes(path, time.Time{}, before.ModTime()))
	if got := observe(path, "bits", kept).Run; got.Verdict != string(diagnose.Faulty) {
		t.Errorf("another file of the same name and time is %+v", got)
	}
}

func TestEntriesThatAreNotUsedArePruned(t *testing.T) {
	folder, kept := t.TempDir(), newCache(t)
	must(t, cluster(4).Write(folder, 2))
	_, err := Read([]string{folder}, "bits")
	must(t, err)
	used, unused := filepath.Join(folder, nights.Name(0)), filepath.Join(folder, nights.Name(1))
	for _, path := range []string{used, unused} {
		must(t, os.Chtimes(kept.entryFor(path, "bits"), time.Time{}, time.Now().Add(-2*keepUnused)))
	}
	_, err = Read([]string{used}, "bits")
	must(t, err)
	if load(kept.entryFor(used, "bits")) == nil || load(kept.entryFor(unused, "bits")) != nil {
		t.Error("the entry in use is gone, or the other is kept")
	}
}
