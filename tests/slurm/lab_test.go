package slurm

import (
	"strings"
	"testing"

	"linktest/tests/harness"
)

func TestLabRunsJobsOfAnOrdinaryUser(t *testing.T) {
	c := harness.NewCluster(t, 2).User()
	job := c.Wait(c.Sbatch("-N2", "--wrap", "id -un; srun linktest --version; exit 7")).Want(t, 7)
	if !strings.HasPrefix(job.Stdout, "nobody\n") || strings.Count(job.Stdout, "linktest ") != 2 {
		t.Errorf("the job printed\n%s", job.Stdout)
	}
	c.Fault("kill-slurmd", "n02")
	c.Fault("kill-node", "n01")
}
