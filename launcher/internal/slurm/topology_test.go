package slurm

import (
	"os"
	"path/filepath"
	"testing"
)

// The Slurm of the test cluster has one topology only, so scripts stand in for a newer one.
func TestTopologyOfTheJobsPartition(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	for name, script := range map[string]string{
		"scontrol": `case "$*" in
			*partition) echo 'PartitionName=cpu State=UP'; echo 'PartitionName=gpu Hidden=NO Topology=racks State=UP' ;;
			*) echo "$*" ;;
			esac`,
		"squeue": `case "$*" in *--jobs=1*) id=1 partition=gpu ;; *) id=2 partition=cpu ;; esac
			echo "$id|N/A|$id|N/A|lab|RUNNING|n01|N/A|0|root|$partition|None"`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for job, want := range map[string]string{"1": "show topology racks\n", "2": "show topology\n"} {
		if got, err := Lookup(t.Context(), job); err != nil || got.Topology != want {
			t.Errorf("job %s: got %+v, %v; want %q", job, got, err, want)
		}
	}
}
