package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"linktest/internal/base/units"
	"linktest/internal/facts/outage"
	"linktest/results"
)

// outages words the losses of ranks that are not held against their hosts.
func (c *checker) outages() (items []item) {
	for _, event := range outage.Find(c.Run) {
		if !event.Fault() {
			items = append(items, c.outage(event))
		}
	}
	return items
}

// outage stays open unless the ranks came back and made up their pairs.
func (c *checker) outage(event outage.Event) item {
	f := runItem("", KindControl, unclosed, "", "")
	f.Evidence = c.rankReasons(event.Ranks)
	switch {
	case event.Kind == outage.Returned && event.Shared && !event.Isolated:
		f.closed = remark
	case event.Kind == outage.Returned:
		f.closed = cleared
	}
	c.name(&f, c.hostsOfRanks(event.Ranks)...)
	f.Ranks = event.Ranks
	hosts, launcher := fold(f.Hosts), outage.Launcher(c.Run)
	launcherHost := slices.DeleteFunc([]int32{c.hostNamed(launcher)}, func(host int32) bool { return host < 0 })
	who := units.Count(len(event.Ranks), "rank") + " on " + hosts
	f.ID = "control:" + hosts
	switch {
	case event.Isolated:
		f.Summary = fmt.Sprintf("The launcher on %s lost contact with all other hosts, %s, at once", launcher, hosts)
		if event.Kind == outage.Absent {
			f.Summary = fmt.Sprintf("None of the other hosts, %s, reached the launcher on %s", hosts, launcher)
		}
		f.Remedy = fmt.Sprintf("Check the management link and the firewall of %s.", launcher)
		f.Alternatives = []string{"the job was suspended", hosts + " went down"}
		f.ID, f.Hosts, f.Nodes, f.Ranks = "control:"+launcher, nil, nil, nil
		c.name(&f, launcherHost...)
	case event.Kind == outage.Died:
		f.Summary = who + " ended at the same time"
		f.Remedy = "Read the job's output and the slurmd logs for a signal to the step, or a lack of memory."
	case event.Shared:
		f.Summary = who + " fell silent at the same time"
		f.Remedy = "Check what they share: power, a management switch, or a job that was suspended."
	default:
		f.Summary = who + " fell silent"
		f.Remedy = "Read the system log of " + hosts + " for a stall or a management link that went down."
	}
	if event.Kind == outage.Returned {
		var longest float64
		for _, rank := range event.Ranks {
			longest = max(longest, c.Run.Ranks[rank].Outage.Length)
		}
		f.Summary += ", and the run rode it out"
		f.Evidence = []string{fmt.Sprintf("The ranks were back %v after their time-out, and went on measuring.",
			time.Duration(longest*float64(time.Second)).Round(time.Second/10))}
	} else {
		f.doubted = append(c.hostsOfRanks(event.Ranks), launcherHost...)
		f.doubt, f.Remedy = "so the run cannot tell whether the fabric is sound", f.Remedy+" Then run again."
	}
	return f
}

// missedMeetings words pairs that were not measured because they could not meet on the management network.
func (c *checker) missedMeetings() []item {
	partners := c.missedPartners()
	if len(partners) == 0 {
		return nil
	}
	// A host that is in every such pair is the one to look at.
	hosts := slices.Sorted(maps.Keys(partners))
	subject := hosts
	for _, host := range hosts {
		others := len(hosts) - 1
		if others > 1 && len(partners[host]) == others && len(partners[partners[host][0]]) == 1 {
			subject = []int32{host}
		}
	}
	names := fold(c.namesOf(subject))
	it := runItem("control:"+names, KindControl, unclosed,
		"Pairs of "+names+" could not meet on the management network",
		"Ranks connect to each other on the management network: check its links and firewalls, then run again.")
	it.doubt, it.doubted = "and were not measured", hosts
	c.name(&it, subject...)
	return []item{it}
}

// missedPartners returns, for each host that has any, the hosts with which a cell failed for want of control.
func (c *checker) missedPartners() map[int32][]int32 {
	partners := map[int32][]int32{}
	seen := map[[2]int32]bool{}
	var row []results.Cell
	for sweep := range c.Run.Sweeps {
		if !slices.ContainsFunc(c.Run.Sweeps[sweep].Steps, func(s results.Step) bool { return s.Failed > 0 }) {
			continue
		}
		for from := range c.Run.Ranks {
			row, _ = c.Run.Row(row, sweep, from) // judging the sweep has read every row, and reported any error
			for _, cell := range row {
				if cell.Cause != results.NoControl {
					continue
				}
				a, b := c.HostOf[from], c.HostOf[cell.To]
				for _, way := range [][2]int32{{a, b}, {b, a}} {
					if !seen[way] {
						seen[way], partners[way[0]] = true, append(partners[way[0]], way[1])
					}
				}
			}
		}
	}
	return partners
}
