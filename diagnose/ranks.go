package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linktest/internal/base/units"
	"linktest/internal/facts/outage"
	"linktest/results"
)

// checkRanks reports the ranks and nodes that dropped out or never took part.
func (c *checker) checkRanks() {
	for _, event := range outage.Find(c.Run) {
		switch {
		case !event.Fault():
			c.reportOutage(event)
		case event.Kind == outage.Absent:
			c.blameRanks(event.Ranks, "lost:", Finding{Kind: KindLost, Summary: "never joined the run",
				Remedy: "Check that the host is up, can run linktest and reaches the launcher on the management " +
					"network."})
		default:
			c.blameRanks(event.Ranks, "lost:", Finding{Kind: KindLost, Summary: "died or froze during the run",
				Remedy: "Read the host's system and slurmd logs for a crash, " +
					"a lack of memory or a dead management link."})
		}
	}
	// Which host or switch cut a rank off is known from its failed cells, if it has any.
	traced := slices.ContainsFunc(c.result.Findings, func(f Finding) bool { return f.Kind == KindUnreachable })
	var unopened, cutOff []int
	for i, rank := range c.Run.Ranks {
		c.doubted[c.HostOf[i]] = c.doubted[c.HostOf[i]] || rank.State != results.Active
		switch {
		case rank.State == results.SetupFailed:
			unopened = append(unopened, i)
		case rank.State == results.SetAside && !traced && !strings.Contains(rank.Reason, results.NoControl.String()):
			cutOff = append(cutOff, i)
		}
	}
	c.blameRanks(unopened, "host:", Finding{Kind: KindUnreachable, Summary: "could not open the transport",
		Remedy: "Run `linktest transports` on the host, and compare with a good one."})
	c.blameRanks(cutOff, "host:", Finding{Kind: KindUnreachable, Summary: "reached no other host",
		Remedy: "Check that the host's port is up, and its cable, address and filter rules."})
	for _, node := range c.Run.Job.Omitted {
		if node.Fault {
			c.add(Finding{ID: "lost:" + node.Node, Kind: KindLost, Severity: Fault, Sweep: results.Unknown,
				Hosts: []string{node.Node}, Nodes: []string{node.Node},
				Summary: node.Node + " could not take part: " + node.Reason,
				Remedy: "Check that the node and its slurmd are up, and that `linktest transports` there lists the " +
					"mode."})
		}
	}
	c.checkMeetings()
}

// blameRanks adds a fault for each host of the ranks. The summary of the pattern says what they did.
func (c *checker) blameRanks(ranks []int, idPrefix string, pattern Finding) {
	ranksOn := map[int32][]int{}
	for _, rank := range ranks {
		ranksOn[c.HostOf[rank]] = append(ranksOn[c.HostOf[rank]], rank)
	}
	for _, host := range c.hostsOfRanks(ranks) {
		f, name := pattern, c.Hosts[host].Name
		f.ID, f.Severity, f.Sweep = idPrefix+name, Fault, results.Unknown
		c.name(&f, host)
		f.Ranks = ranksOn[host]
		f.Summary = fmt.Sprintf("%s on %s %s", units.Count(len(f.Ranks), "rank"), name, pattern.Summary)
		f.Evidence = c.rankReasons(f.Ranks)
		c.add(f)
	}
}

func (c *checker) hostsOfRanks(ranks []int) []int32 {
	var hosts []int32
	for _, rank := range ranks {
		hosts = append(hosts, c.HostOf[rank])
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// rankReasons returns a sentence on the state of each of the first few ranks to go.
func (c *checker) rankReasons(ranks []int) (sentences []string) {
	const most = 5
	ranks = slices.SortedStableFunc(slices.Values(ranks), func(a, b int) int {
		return cmp.Compare(c.Run.Ranks[a].Outage.At, c.Run.Ranks[b].Outage.At)
	})
	for _, rank := range ranks[:min(len(ranks), most)] {
		if reason := c.Run.Ranks[rank].Reason; reason != "" {
			sentences = append(sentences, fmt.Sprintf("Rank %d on %s: %s.", rank, c.Hosts[c.HostOf[rank]].Name, reason))
		}
	}
	return sentences
}
