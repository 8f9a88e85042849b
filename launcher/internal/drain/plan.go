package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/submit"
)

// plan is who meets whom in a recheck.
type plan struct {
	partition string
	suspects  []string
	reasons   map[string]string // of the suspects' drains
	partners  []string
	skipped   slurm.LeftOut // suspects that cannot be tested now
}

// bySource groups the suspects that one test drained.
func (p *plan) bySource() (groups [][]string) {
	index := map[string]int{}
	for _, node := range p.suspects {
		key := fmt.Sprint(sourceOf(p.reasons[node]))
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], node)
	}
	return groups
}

func (r *Recheck) plan(ctx context.Context) (*plan, error) {
	if r.Request.Heterogeneous() {
		return nil, exit.Usagef("recheck chooses the nodes itself, so it takes no heterogeneous job")
	}
	nodes, err := slurm.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	named, err := submit.NodeSet("--nodelist", r.Nodes, nodes)
	if err != nil {
		return nil, err
	}
	p := &plan{partition: r.Request.Option("partition"), reasons: map[string]string{}, skipped: slurm.LeftOut{}}
	for _, node := range nodes {
		ours := node.Is("drain") && strings.HasPrefix(node.Reason, mark)
		undrained := node
		undrained.State = slices.DeleteFunc(slices.Clone(node.State), func(s string) bool { return s == "drain" })
		why := ""
		switch {
		case !named[node.Name] && (len(named) > 0 || !ours):
			continue
		case !ours:
			why = "not drained by linktest"
		case !undrained.Idle():
			why = strings.Join(node.State, "+")
		case p.partition != "" && !slices.Contains(node.Partitions, p.partition):
			why = "not in the partition " + p.partition
		default:
			if p.partition == "" {
				p.partition = node.Partitions[0]
			}
			p.suspects, p.reasons[node.Name] = append(p.suspects, node.Name), node.Reason
			continue
		}
		p.skipped[why] = append(p.skipped[why], node.Name)
	}
	if len(p.suspects) == 0 {
		return p, nil
	}
	if p.partners, err = r.partners(ctx, nodes, p.partition); err == nil && len(p.partners) < 2 {
		err = fmt.Errorf("testing %s takes two idle partners in the partition %s, and there are %d; "+
			"--reservation or --partners lets reserved nodes serve", hostlist.Fold(p.suspects), p.partition, len(p.partners))
	}
	return p, err
}

func (r *Recheck) partners(ctx context.Context, nodes []slurm.Node, partition string) ([]string, error) {
	list := r.Partners
	if name := r.Request.Option("reservation"); name != "" && list == "" {
		reserved, err := slurm.ReservationNodes(ctx, name)
		if err != nil {
			return nil, err
		}
		list = hostlist.Fold(reserved)
	}
	named, err := submit.NodeSet("--partners", list, nodes)
	if err != nil {
		return nil, err
	}
	excluded, err := submit.NodeSet("--exclude", r.Request.Option("exclude"), nodes)
	var partners []string
	for _, node := range nodes {
		allowed := named[node.Name] || list == "" && !node.Reserved()
		if allowed && node.Idle() && !excluded[node.Name] && slices.Contains(node.Partitions, partition) {
			partners = append(partners, node.Name)
		}
	}
	return partners, err
}
