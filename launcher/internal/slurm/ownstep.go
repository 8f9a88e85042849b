package slurm

import (
	"os"
	"slices"

	"linktest/internal/base/hostlist"
)

// PlaceOwnStep is [Step.Place] for the step that this process is a task of. Where
// the environment does not describe one of that size, absent ranks stay without a node.
func PlaceOwnStep(reported []string) []Rank {
	nodes, _ := hostlist.Expand(os.Getenv("SLURM_STEP_NODELIST"))
	var step Step
	for i, tasks := range taskCounts(os.Getenv("SLURM_STEP_TASKS_PER_NODE"), len(nodes)) {
		step.Ranks = append(step.Ranks, slices.Repeat([]Rank{{Node: nodes[i]}}, tasks)...)
	}
	if len(step.Ranks) != len(reported) {
		return make([]Rank, len(reported))
	}
	return step.Place(reported)
}
