package slurm

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"linktest/internal/base/hostlist"
)

// srunCommand returns the command that runs argv in the slots, with the same options for every component.
func (j *Job) srunCommand(slots []Slot, options, argv []string) []string {
	words := []string{"srun"}
	for len(slots) > 0 {
		component := slots[0].Component
		count := slices.IndexFunc(slots, func(s Slot) bool { return s.Component != component })
		if count < 0 {
			count = len(slots)
		}
		// A site may change the defaults of --kill-on-bad-exit and --wait, which end a step with its first task.
		words = append(words, "--jobid="+j.ID, "--job-name=linktest", "--overlap", "--whole", "--export=ALL",
			"--no-kill", "--kill-on-bad-exit=0", "--wait=0")
		if j.heterogeneous {
			words = append(words, fmt.Sprintf("--het-group=%d", component))
		}
		words = slices.Concat(words, placement(slots[:count]), options, argv)
		slots = slots[count:]
		if len(slots) > 0 {
			words = append(words, ":")
		}
	}
	return words
}

// placement returns the options that put ranks on the slots in their order.
func placement(slots []Slot) []string {
	var nodes, byRank []string
	even := true
	for _, slot := range slots {
		nodes = append(nodes, slot.Node)
		byRank = append(byRank, slices.Repeat([]string{slot.Node}, slot.Tasks)...)
		even = even && slot.Tasks == slots[0].Tasks
	}
	// --overcommit lets --tasks ask for more ranks than the job has CPUs.
	options := []string{fmt.Sprintf("--ntasks=%d", len(byRank)), "--overcommit"}
	if !even {
		return append(options, "--distribution=arbitrary", "--nodelist="+hostlist.Fold(byRank))
	}
	return append(options, "--distribution=block", "--nodelist="+hostlist.Fold(nodes),
		fmt.Sprintf("--nodes=%d", len(nodes)), fmt.Sprintf("--ntasks-per-node=%d", slots[0].Tasks))
}

// userBinds says whether the user chose a CPU binding, unlike one that a surrounding step left in the environment.
func userBinds() bool {
	return os.Getenv("SLURM_CPU_BIND_TYPE") == "" && os.Getenv("SLURM_CPU_BIND")+os.Getenv("SLURM_HINT") != ""
}

// srunEnvironment is this process's, without the many variables by which a surrounding
// job or step would reshape the new step, and without what would start the SPANK check again.
func srunEnvironment() []string {
	keep := []string{"SLURM_CONF", "SLURM_JWT=", "SLURM_CLUSTERS=", "SLURM_WORKING_CLUSTER=", "SLURM_MPI_TYPE=", "SLURM_PMIX_", "SLURM_NETWORK=", "SLURM_DEBUG"}
	if userBinds() {
		keep = append(keep, "SLURM_CPU_BIND=", "SLURM_HINT=", "SLURM_MEM_BIND=", "SRUN_CPUS_PER_TASK=")
	}
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return hasPrefix(v, "SLURM_", "SRUN_", "PMI_", "OMPI_COMM_WORLD_") && !hasPrefix(v, keep...) ||
			strings.HasSuffix(name, "SPANK_OPTION_linktest_linktest")
	})
}
