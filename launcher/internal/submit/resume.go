package submit

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	ranks := slurm.RanksByNode(run)
	if ranks[""] > 0 {
		return exit.Usagef("that run was not in a Slurm job; resume it with 'linktest run'")
	}
	names := hostlist.Sorted(slices.Collect(maps.Keys(ranks)))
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
		r.Untested = r.LeftOut
	}
	if len(names) == 0 {
		return errors.New("no node of that run is in service")
	}
	r.OnLike(names, run)
	return nil
}

// OnLike puts the job on these nodes, with as many tasks on each as an earlier run had on its fullest.
func (r *Request) OnLike(nodes []string, run *results.Run) {
	most := slices.Max(slices.Collect(maps.Values(slurm.RanksByNode(run))))
	r.Options[0] = append(r.Options[0], fmt.Sprint("--ntasks-per-node=", most))
	r.On(hostlist.Fold(nodes), len(nodes))
}
