package diagnose

import (
	"fmt"
	"slices"

	"linktest/internal/units"
	"linktest/results"
)

// checkRanks reports the ranks and nodes that dropped out or never took part.
func (c *checker) checkRanks() {
	// Which host or switch cut a rank off is known from its failed cells, if it has any.
	traced := slices.ContainsFunc(c.result.Findings, func(f Finding) bool { return f.Kind == KindUnreachable })
	for _, way := range []struct {
		state         results.State
		kind          Kind
		words, remedy string
	}{
		{results.Lost, KindLost, "died or froze during the run", "Read the hosts' system and slurmd logs for a crash or a lack of memory."},
		{results.Absent, KindLost, "never joined the run", "Check that the hosts are up, can run linktest and reach the launcher on the management network."},
		{results.SetupFailed, KindUnreachable, "could not open the transport", "Run `linktest transports` on the hosts, and compare with a good one."},
		{results.SetAside, KindUnreachable, "reached no other host", "Check that the hosts' ports are up, and their cables, addresses and filter rules."},
	} {
		f := Finding{Kind: way.kind, Severity: Fault, Sweep: results.Unknown, Remedy: way.remedy}
		var hosts []int32
		var ranks []int
		for i := range c.Run.Ranks {
			rank := &c.Run.Ranks[i]
			if rank.State != way.state {
				continue
			}
			hosts, ranks, c.doubted[c.HostOf[i]] = append(hosts, c.HostOf[i]), append(ranks, i), true
			if rank.Reason != "" && len(f.Evidence) < maxListed {
				f.Evidence = append(f.Evidence, fmt.Sprintf("Rank %d on %s: %s.", i, c.Hosts[c.HostOf[i]].Name, rank.Reason))
			}
		}
		if len(ranks) == 0 || way.state == results.SetAside && traced {
			continue
		}
		c.name(&f, hosts...)
		f.Ranks, f.Summary = ranks, fmt.Sprintf("%s on %s %s", units.Count(len(ranks), "rank"), fold(f.Hosts), way.words)
		c.add(f)
	}
	for _, node := range c.Run.Job.Omitted {
		if node.Fault {
			c.add(Finding{Kind: KindLost, Severity: Fault, Sweep: results.Unknown, Hosts: []string{node.Node}, Nodes: []string{node.Node},
				Summary: node.Node + " could not take part: " + node.Reason, Remedy: "Check that the node and its slurmd are up."})
		}
	}
}
