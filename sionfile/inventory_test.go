package sionfile_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"linktest/results"
	"linktest/sionfile"
	"linktest/tests/described"
	"linktest/tests/synthetic"
)

func storeHosts(t *testing.T, hosts []results.Host) (*sionfile.File, error) {
	t.Helper()
	run := synthetic.Plan{Ranks: 2}.Run()
	run.Hosts = hosts
	path := filepath.Join(t.TempDir(), "r.sion")
	w, err := sionfile.Create(path, run, false)
	if err != nil {
		return nil, err
	}
	if err := w.Close(true, ""); err != nil {
		return nil, err
	}
	file, err := sionfile.Open(path)
	if err == nil {
		t.Cleanup(func() { _ = file.Close() })
	}
	return file, err
}

func TestTheInventoryIsStoredFolded(t *testing.T) {
	usual := described.DGXH100(1).Set("class/infiniband/mlx5_0/ports/1/counters/symbol_error", 3).Describe()
	hosts := append(slices.Repeat([]results.Host{usual}, 300), described.BondedRoCE(2).Describe())
	file, err := storeHosts(t, hosts)
	if err != nil {
		t.Fatal(err)
	}
	got := file.Run.Hosts
	if !reflect.DeepEqual(got, hosts) {
		t.Fatalf("read %d hosts, which differ from the %d written", len(got), len(hosts))
	}
	if got[0].Hardware != got[299].Hardware {
		t.Error("like hosts do not share their hardware")
	}
}

func TestAHostWithoutDetailsIsRefused(t *testing.T) {
	host := described.TwoSockets(1).Describe()
	host.Details = nil
	if _, err := storeHosts(t, []results.Host{host}); err == nil ||
		!strings.Contains(err.Error(), "does not match its hardware") {
		t.Errorf("got %v", err)
	}
}
