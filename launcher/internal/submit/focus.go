package submit

import (
	"context"
	"fmt"
	"slices"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/focus"
	"linktest/launcher/internal/slurm"
	"linktest/results"
)

// Leaves numbers the leaf of each node, by the topology that is given or else by Slurm's.
func Leaves(ctx context.Context, partition string, nodes []string, given *diagnose.Topology) (map[string]int, error) {
	run := &results.Run{Topology: slurm.PartitionTopology(ctx, partition)}
	for _, node := range nodes {
		run.Ranks = append(run.Ranks, results.Rank{Host: node, Node: node})
	}
	numbers, err := diagnose.Leaves(run, diagnose.Options{Topology: given})
	leaves := map[string]int{}
	for i, leaf := range numbers {
		leaves[nodes[i]] = leaf
	}
	return leaves, exit.With(exit.Usage, err)
}

// FocusOn puts the job on the suspects and on idle partners near and far, which it returns.
// The partners are taken from the job's partition, and from its reservation and node list if it names any.
func (r *Request) FocusOn(ctx context.Context, suspects []string, topology *diagnose.Topology) ([]string, error) {
	nodes, err := slurm.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	named, err := NodeSet("--focus", hostlist.Fold(suspects), nodes)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if !named[node.Name] {
			continue
		}
		if !node.Usable() {
			return nil, exit.Usagef("--focus: %s is %s, so no job can start there; "+
				"'linktest recheck' tests nodes that linktest drained", node.Name, node.Condition())
		}
		if r.Option("partition") == "" && !node.InDefault {
			r.Options[0] = append(r.Options[0], "--partition="+node.Partitions[0])
		}
	}
	idle, err := r.available(ctx, nodes, true)
	if err != nil {
		return nil, err
	}
	r.LeftOut, r.Untested = nil, nil // they were not asked for
	idle = slices.DeleteFunc(idle, func(node string) bool { return named[node] })
	if len(idle) < 2 {
		return nil, fmt.Errorf("testing %s takes two idle partners, and there are %d; "+
			"with --nodes, Slurm chooses them and the job waits", hostlist.Fold(suspects), len(idle))
	}
	leaves, err := Leaves(ctx, r.Option("partition"), slices.Concat(suspects, idle), topology)
	if err != nil {
		return nil, err
	}
	partners := focus.AllPartners(suspects, idle, leaves)
	all := hostlist.Sorted(slices.Concat(suspects, partners))
	r.On(hostlist.Fold(all), len(all))
	return partners, nil
}

// Include has Slurm fill a job of the size that was typed up around some nodes. It returns false if none was typed.
func (r *Request) Include(nodes []string) bool {
	if r.typed("nodes") == "" {
		return false
	}
	if r.typed("nodelist") == "" {
		r.Options[0] = append(r.Options[0], "--nodelist="+hostlist.Fold(nodes))
	}
	return true
}
