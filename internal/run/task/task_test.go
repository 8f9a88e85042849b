package task

import (
	"reflect"
	"strings"
	"testing"
)

func TestFromEnv(t *testing.T) {
	const job = "SLURM_JOB_ID=7 SLURMD_NODENAME=n3 SLURM_PROCID=1 "
	const step = job + "SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=4 "
	ofStep := &Task{Rank: 1, Size: 4, Job: "7", Step: "2", Node: "n3"}
	for name, c := range map[string]struct {
		env  string
		want *Task
	}{
		"no launcher":    {"", nil},
		"batch script":   {job + "SLURM_NTASKS=4", nil},
		"salloc's shell": {step + "SLURM_STEP_ID=4294967290", nil},
		"one task":       {step + "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", nil},
		"srun --pty sh":  {step + "SLURM_PTY_PORT=9 SLURM_TASK_PID=99 PMI_RANK=1 PMI_SIZE=4", nil},
		"srun --pty":     {step + "SLURM_PTY_PORT=9 SLURM_TASK_PID=100", ofStep},
		"srun":           {step, ofStep},
		"rank too high":  {step + "SLURM_PROCID=4", nil},
		"heterogeneous": {
			step + "SLURM_JOB_NODELIST_HET_GROUP_0=n[1-2] SLURM_JOB_NODELIST_HET_GROUP_1=n[3-4] SLURM_TOPOLOGY_ADDR=s.n3",
			&Task{Rank: 1, Size: 4, Job: "7", Step: "2", Node: "n3", Place: "s.n3", Component: 1},
		},
		"Open MPI in a job": {
			step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=31",
			&Task{Rank: 5, Size: 8, Job: "7", Step: "31", Node: "n3"},
		},
		"MPICH in a job": {step + "PMI_RANK=5 PMI_SIZE=8 MPI_LOCALNRANKS=2", &Task{Rank: 5, Size: 8, Job: "7", Step: "2"}},
		"MPICH":          {"PMI_RANK=0 PMI_SIZE=2", &Task{Size: 2}},
	} {
		env := map[string]string{}
		for variable := range strings.FieldsSeq(c.env) {
			key, value, _ := strings.Cut(variable, "=")
			env[key] = value
		}
		if got := fromEnv(func(key string) string { return env[key] }, 100); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
