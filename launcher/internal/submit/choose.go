package submit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/slurm"
)

// ChooseNodes puts the job on all the nodes that it may have and that are in service, or
// only the idle ones, and notes the others in LeftOut. The job may have those nodes of its
// partition that are in its reservation and node list, if it names any, and are not excluded.
func (r *Request) ChooseNodes(ctx context.Context, onlyIdle bool) error {
	nodes, err := slurm.Nodes(ctx)
	if err != nil {
		return err
	}
	chosen, err := r.available(ctx, nodes, onlyIdle)
	if err != nil {
		return err
	}
	if len(chosen) < 2 {
		leftOut := strings.Join(append([]string{""}, r.LeftOut.Lines()...), "\n  left out ")
		return fmt.Errorf("a test needs two nodes, and found %d%s", len(chosen), leftOut)
	}
	r.On(hostlist.Fold(chosen), len(chosen))
	return nil
}

// available returns the nodes that the job may have now, and notes the others in LeftOut.
//
// They are also Untested if they were asked for. A node list or a reservation asks for each of its nodes. A partition
// alone asks for those that no job or reservation holds: a busy node is not wanted, and one out of service is missed.
func (r *Request) available(ctx context.Context, nodes []slurm.Node, onlyIdle bool) ([]string, error) {
	if r.Heterogeneous() {
		return nil, exit.Usagef("the nodes of a heterogeneous job cannot be chosen for it; name them in its components")
	}
	reservation, partition := r.Option("reservation"), r.Option("partition")
	if strings.Contains(partition, ",") {
		return nil, exit.Usagef("the nodes can be chosen from only one partition, not from %s; give --partition",
			partition)
	}
	named, err := NodeSet("--nodelist", r.Option("nodelist"), nodes)
	if err != nil {
		return nil, err
	}
	excluded, err := NodeSet("--exclude", r.Option("exclude"), nodes)
	if err != nil {
		return nil, err
	}
	var reserved []string
	if reservation != "" {
		if reserved, err = slurm.ReservationNodes(ctx, reservation); err != nil {
			return nil, err
		}
	}
	var chosen []string
	r.LeftOut, r.Untested = slurm.LeftOut{}, slurm.LeftOut{}
	for _, node := range nodes {
		inPartition := slices.Contains(node.Partitions, partition) || partition == "" && node.InDefault
		inReservation := slices.Contains(reserved, node.Name)
		why, asked := "", len(named) > 0 || reservation != "" || !node.Usable()
		switch {
		case len(named) > 0 && !named[node.Name]:
			continue
		case len(named) == 0 && (reservation != "" && !inReservation || reservation == "" && !inPartition):
			continue
		case excluded[node.Name]:
			why, asked = "excluded", false
		case !inPartition:
			why, asked = "not in the job's partition", len(named) > 0 || partition == ""
		case reservation != "" && !inReservation:
			why = "not in the reservation"
		case !node.Usable() || onlyIdle && !node.Idle() || reservation == "" && node.Reserved():
			why = node.Condition()
		default:
			chosen = append(chosen, node.Name)
			continue
		}
		r.LeftOut[why] = append(r.LeftOut[why], node.Name)
		if asked {
			r.Untested[why] = append(r.Untested[why], node.Name)
		}
	}
	return chosen, nil
}

// NodeSet expands the host list that follows an option, and refuses a name that is not among the nodes.
func NodeSet(option, list string, nodes []slurm.Node) (map[string]bool, error) {
	names, err := hostlist.Expand(list)
	if err != nil {
		return nil, exit.Usagef("%s: %w", option, err)
	}
	known, set := map[string]bool{}, map[string]bool{}
	for _, node := range nodes {
		known[node.Name] = true
	}
	for _, name := range names {
		set[name] = true
		if !known[name] {
			return nil, exit.Usagef("%s: Slurm has no node %q", option, name)
		}
	}
	return set, nil
}
