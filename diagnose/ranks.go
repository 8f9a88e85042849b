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

// untestedID is that of the item on the nodes that were asked for and left out.
const untestedID = "run:untested"

// droppedRanks words the ranks and nodes that dropped out or never took part.
func (c *checker) droppedRanks() (items []item) {
	blame := func(ranks []int, idPrefix string, kind Kind, did, remedy string) {
		ranksOn := map[int32][]int{}
		for _, rank := range ranks {
			ranksOn[c.HostOf[rank]] = append(ranksOn[c.HostOf[rank]], rank)
		}
		for _, host := range c.hostsOfRanks(ranks) {
			name, own := c.Hosts[host].Name, ranksOn[host]
			it := runItem(idPrefix+name, kind, unclosed, units.Count(len(own), "rank")+" on "+name+" "+did, remedy)
			c.name(&it, host)
			it.Ranks, it.Evidence = own, c.rankReasons(own)
			items = append(items, it)
		}
	}
	for _, event := range outage.Find(c.Run) {
		switch {
		case !event.Fault():
		case event.Kind == outage.Absent:
			blame(event.Ranks, "lost:", KindLost, "never joined the run",
				"Check that the host is up, can run linktest and reaches the launcher on the management network.")
		default:
			blame(event.Ranks, "lost:", KindLost, "died or froze during the run",
				"Read the host's system and slurmd logs for a crash, a lack of memory or a dead management link.")
		}
	}
	// Which host or switch cut a rank off is known from its failed cells, if it has any.
	traced := slices.ContainsFunc(c.items, func(it *item) bool { return it.Kind == KindUnreachable })
	var unopened, cutOff, setAside []int
	for i, rank := range c.Run.Ranks {
		switch {
		case rank.State == results.SetupFailed:
			unopened = append(unopened, i)
		case rank.State == results.SetAside && !traced && !strings.Contains(rank.Reason, results.NoControl.String()):
			cutOff = append(cutOff, i)
		case rank.State == results.SetAside:
			setAside = append(setAside, i)
		}
	}
	blame(unopened, "host:", KindUnreachable, "could not open the transport",
		"Run `linktest transports` on the host, and compare with a good one.")
	blame(cutOff, "host:", KindUnreachable, "reached no other host",
		"Check that the host's port is up, and its cable, address and filter rules.")
	if hosts := c.hostsOfRanks(setAside); len(hosts) > 0 {
		items = append(items, gapItem("run:set-aside", "The run gave up on "+fold(c.namesOf(hosts))+
			", whose connections failed",
			"Mend what the findings name, and run the test again.", hosts))
	}
	return append(items, c.omittedNodes()...)
}

func (c *checker) omittedNodes() (items []item) {
	var leftOut []string
	for _, node := range c.Run.Job.Omitted {
		if !node.Fault {
			leftOut = append(leftOut, node.Node)
			continue
		}
		it := runItem("lost:"+node.Node, KindLost, unclosed, node.Node+" could not take part: "+node.Reason,
			"Check that the node and its slurmd are up, and that `linktest transports` there lists the mode.")
		it.Hosts, it.Nodes = []string{node.Node}, []string{node.Node}
		items = append(items, it)
	}
	if len(leftOut) > 0 {
		it := gapItem(untestedID, "Asked for and not tested: "+fold(leftOut),
			"Test them once they are available, or leave them out of the list of nodes.", nil)
		it.Hosts = leftOut
		items = append(items, it)
	}
	return items
}

func (c *checker) hostsOfRanks(ranks []int) []int32 {
	var hosts []int32
	for _, rank := range ranks {
		hosts = append(hosts, c.HostOf[rank])
	}
	return sortedSet(hosts)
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
