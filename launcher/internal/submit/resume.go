package submit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/slurm"
	"linktest/results"
)

// AsBefore puts the job on the nodes of an earlier run. With ask, it notes those that are out of service in LeftOut.
func (r *Request) AsBefore(ctx context.Context, run *results.Run, ask bool) error {
	if r.typed("nodelist") != "" || r.Heterogeneous() {
		return r.SizeByNodeList()
	}
	ranks, most := map[string]int{}, 0
	var names []string
	for _, rank := range run.Ranks {
		ranks[rank.Node]++
		names, most = append(names, rank.Node), max(most, ranks[rank.Node])
	}
	if ranks[""] > 0 {
		return exit.Usagef("that run was not in a Slurm job; resume it with 'linktest run'")
	}
	names = hostlist.Sorted(names)
	if ask {
		nodes, err := slurm.Nodes(ctx)
		if err != nil {
			return err
		}
		r.LeftOut = slurm.LeftOut{}
		for _, node := range nodes {
			if ranks[node.Name] > 0 && !node.Usable() {
				r.LeftOut[node.Condition()] = append(r.LeftOut[node.Condition()], node.Name)
				names = slices.DeleteFunc(names, func(name string) bool { return name == node.Name })
			}
		}
	}
	if len(names) == 0 {
		return errors.New("no node of that run is in service")
	}
	r.Options[0] = append(r.Options[0], fmt.Sprint("--ntasks-per-node=", most))
	r.On(hostlist.Fold(names), len(names))
	return nil
}
