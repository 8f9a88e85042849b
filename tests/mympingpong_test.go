package tests

import (
	"path/filepath"
	"regexp"
	"testing"

	"linktest/internal/base/hdf5"
	"linktest/tests/harness"
)

func TestMympingpong(t *testing.T) {
	if hdf5.Load() != nil {
		harness.Lack(t, "the HDF5 library")
	}
	harness.Need(t, "h5dump")
	bin := filepath.Dir(harness.Binary(t))
	for group, pairs := range map[string]string{"shuffle": "6 measured", "incl": "6 measured", "hwloc": "6 measured", "groupexcl": ""} {
		dir := t.TempDir()
		o := harness.Run(t, dir, bin+"/mympingpong", "--tasks=3", "-n", "40", "-m", "512", "-i", "5", "-s", "3", "-a", "-g", group, "-f", ".")
		if pairs == "" { // on one host it leaves no pair
			o.Want(t, 2)
			continue
		}
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		if o.Want(t, 0); len(files) != 1 || !regexp.MustCompile(`/PP.*-003-msg0000512B-nr00040-it00005-\d{8}-\d{6}\.h5$`).MatchString(files[0]) ||
			!regexp.MustCompile(pairs).MatchString(o.Stdout) {
			t.Fatalf("%s: %v\n%s", group, files, o.Stdout)
		}
		dump := harness.Run(t, dir, "h5dump", "-a", "nr_tests", "-a", "msgsize", "-a", "pairmode", files[0]).Want(t, 0).Stdout
		if !regexp.MustCompile(`(?s)\(0\): 40\b.*\(0\): 512\b.*"` + group + `"`).MatchString(dump) {
			t.Error(dump)
		}
		if group == "shuffle" {
			harness.Run(t, dir, bin+"/mympingponganalysis", "-f", files[0]).Want(t, 0)
		}
	}
}
