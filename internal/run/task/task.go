package task

import (
	"cmp"
	"os"
	"slices"
	"strconv"

	"linktest/internal/base/hostlist"
)

// Task is one of the processes that a launcher started together.
type Task struct {
	Rank, Size int
	Job        string // Slurm's job id; empty outside Slurm
	Step       string // the same for all ranks, and tells launches apart; empty if the launcher gives nothing for that
	Node       string // Slurm's name for this host, if known
	Place      string // in Slurm's topology, such as "spine.leaf2.n03", if known
	Component  int    // of a heterogeneous job
}

// firstSpecialStep is where Slurm's ids for the batch, extern and interactive steps begin.
const firstSpecialStep = 0xfffffff0

// FromEnv returns the calling process's task. It returns nil for a process that is
// alone: outside any launcher, in a batch script, in the shell of salloc or of
// `srun --pty`, or in a step of one task.
func FromEnv() *Task { return fromEnv(os.Getenv, os.Getpid()) }

func fromEnv(env func(string) string, pid int) *Task {
	t := &Task{Job: env("SLURM_JOB_ID"), Step: env("SLURM_STEP_ID"), Node: env("SLURMD_NODENAME"), Place: env("SLURM_TOPOLOGY_ADDR")}
	rank, size := env("SLURM_PROCID"), env("SLURM_STEP_NUM_TASKS")
	// Inside an allocation, mpirun's processes also carry Slurm's numbers: those of its daemons.
	switch step, err := strconv.ParseUint(t.Step, 10, 32); {
	case env("OMPI_COMM_WORLD_RANK") != "":
		rank, size = env("OMPI_COMM_WORLD_RANK"), env("OMPI_COMM_WORLD_SIZE")
		t.Step = cmp.Or(env("OMPI_MCA_ess_base_jobid"), env("PMIX_NAMESPACE"))
	case env("PMI_RANK") != "" && (env("MPI_LOCALNRANKS") != "" || t.Step == ""):
		rank, size = env("PMI_RANK"), env("PMI_SIZE")
		t.Node, t.Place = "", "" // MPICH gives every rank those of the node on which mpirun runs
	case err != nil || step >= firstSpecialStep:
		return nil
	case env("SLURM_PTY_PORT") != "" && env("SLURM_TASK_PID") != strconv.Itoa(pid):
		return nil
	}
	var rankErr, sizeErr error
	t.Rank, rankErr = strconv.Atoi(rank)
	t.Size, sizeErr = strconv.Atoi(size)
	if rankErr != nil || sizeErr != nil || t.Size < 2 || t.Rank < 0 || t.Rank >= t.Size {
		return nil
	}
	t.Component = component(env, t.Node)
	return t
}

// component finds a node among the components' node lists; no variable names a task's own.
func component(env func(string) string, node string) int {
	for i := 0; ; i++ {
		nodes, _ := hostlist.Expand(env("SLURM_JOB_NODELIST_HET_GROUP_" + strconv.Itoa(i)))
		if len(nodes) == 0 {
			return 0
		}
		if slices.Contains(nodes, node) {
			return i
		}
	}
}
