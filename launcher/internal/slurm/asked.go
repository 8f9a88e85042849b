package slurm

import (
	"cmp"
	"fmt"

	"linktest/internal/base/hostlist"
)

// AskedFor returns the nodes and tasks that a script's #SBATCH lines ask for at least; 0 if they do not say.
func AskedFor(script string) (nodes, tasks int) {
	directives, _ := ParseDirectives(script)
	for _, words := range directives.Components {
		options, _ := ParseOptions(words, false)
		asked := map[string]int{}
		for _, option := range options {
			n := 0
			if option.Name == "nodelist" {
				listed, _ := hostlist.Expand(option.Value)
				n = len(listed)
			} else {
				_, _ = fmt.Sscanf(option.Value, "%7d", &n) // the lower end of a range
			}
			asked[option.Name] = n
		}
		n := cmp.Or(max(asked["nodes"], asked["nodelist"]), asked["ntasks"])
		nodes += n
		tasks += cmp.Or(asked["ntasks"], n*max(asked["ntasks-per-node"], 1))
	}
	return nodes, tasks
}
