package slurm

import (
	"context"
	"regexp"
)

var pluginLine = regexp.MustCompile(`(?m)^(?:srun: |\s+)([a-z][a-z0-9_]*)\s*$`)

// MPIPlugins returns the values that srun takes for --mpi.
func MPIPlugins(ctx context.Context) (names []string) {
	// Older releases print the list as messages.
	out, messages, _ := converse(ctx, "", []string{"srun", "--mpi=list"})
	for _, m := range pluginLine.FindAllStringSubmatch(out+"\n"+messages, -1) {
		names = append(names, m[1])
	}
	return names
}
