package status

import (
	"os"
	"path/filepath"
	"testing"

	"linktest/tests/nights"
)

func TestAResultIsFoundByItsJob(t *testing.T) {
	folder, elsewhere := t.TempDir(), t.TempDir()
	paths := map[string]string{"1": filepath.Join(folder, "a.sion"), "2": filepath.Join(elsewhere, "b c.sion"), "3": ""}
	for _, job := range []string{"1", "2"} {
		run := nights.Cluster{Hosts: 2, Sizes: []int64{8}}.Run(0)
		run.Job.ID = job
		if err := nights.Save(paths[job], run); err != nil {
			t.Fatal(err)
		}
	}
	output := filepath.Join(folder, "job.out")
	if err := os.WriteFile(output, []byte("hello\nlinktest: "+Announcement+paths["2"]+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for job, want := range paths {
		if got := FindResult(job, output, folder); got != want {
			t.Errorf("job %s has %q, want %q", job, got, want)
		}
	}
}
