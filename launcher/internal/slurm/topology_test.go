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
		"squeue": `case "$*" in *--jobs=1*) echo '1|N/A|gpu' ;; *) echo '2|N/A|cpu' ;; esac`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for job, want := range map[string]string{"1": "show topology racks\n", "2": "show topology\n"} {
		if got := topologyOf(t.Context(), job); got != want {
			t.Errorf("job %s: got %q, want %q", job, got, want)
		}
	}
}
