package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/results"
)

// failureCase is what is known of the failed flows through one culprit.
type failureCase struct {
	*sweepChecker
	finding *Finding
	failed  map[[2]int]bool // the ranks of those flows, in either order
	host    int32           // the culprit if it is a single host, else -1
	probes  []results.Probe // those of a host have it as From
}

// explanation is a cause, in the words that follow the culprit's name.
type explanation struct {
	cause            Cause
	summary          string // empty to keep the finding's own
	evidence, remedy string
}

// explainFailure gives a finding on failed flows the cause that probes and the hosts' addresses show.
// Subject is the culprit at the start of a sentence.
func (s *sweepChecker) explainFailure(f *Finding, connections [][2]int, subject string) {
	fc := s.newFailureCase(f, connections)
	// A wrong address or route can look like a filter, and either like a dead link.
	inOrder := []func() *explanation{fc.linkDown, fc.wrongAddress, fc.wrongRoute, fc.takenAddress, fc.stalledClass,
		fc.smallMTU, fc.filter, fc.down}
	for _, explain := range inOrder {
		e := explain()
		if e == nil {
			continue
		}
		f.Cause, f.Remedy = e.cause, e.remedy
		f.Evidence = slices.Insert(f.Evidence, min(1, len(f.Evidence)), e.evidence)
		if e.summary != "" {
			f.Summary = subject + ": " + e.summary
		}
		return
	}
}

func (s *sweepChecker) newFailureCase(f *Finding, connections [][2]int) *failureCase {
	fc := &failureCase{sweepChecker: s, finding: f, host: -1, failed: map[[2]int]bool{}}
	for _, ranks := range connections {
		fc.failed[ranks], fc.failed[[2]int{ranks[1], ranks[0]}] = true, true
	}
	if len(f.Hosts) == 1 && len(f.Ranks) > 0 {
		fc.host = s.HostOf[f.Ranks[0]]
	}
	for _, sweep := range s.sweepsOfLane() {
		for _, p := range sweep.Probes {
			if s.HostOf[p.To] == fc.host {
				p.From, p.To, p.Out, p.Back = p.To, p.From, p.Back, p.Out
			}
			tried := p.Out.Outcome != "" && p.Back.Outcome != "" || p.PassedMessage+p.FailedMessage > 0
			if tried && (fc.failed[[2]int{p.From, p.To}] || s.HostOf[p.From] == fc.host) {
				fc.probes = append(fc.probes, p)
			}
		}
	}
	return fc
}

// sweepsOfLane returns the sweeps whose flows take the same paths as this one's.
func (s *sweepChecker) sweepsOfLane() (sweeps []*results.Sweep) {
	for i := range s.Run.Sweeps {
		if other := &s.Run.Sweeps[i]; model.SameLane(other, s.sweep) {
			sweeps = append(sweeps, other)
		}
	}
	return sweeps
}

// most returns the probes that pass a test if they are more than half of all. The rest may have met another fault.
func (fc *failureCase) most(test func(results.Probe) bool) []results.Probe {
	passed := slices.DeleteFunc(slices.Clone(fc.probes), func(p results.Probe) bool { return !test(p) })
	if 2*len(passed) <= len(fc.probes) {
		return nil
	}
	return passed
}

func (fc *failureCase) share(probes []results.Probe) string {
	return fmt.Sprintf("On %d of %s that were probed", len(probes), units.Count(len(fc.probes), "failed path"))
}

func (fc *failureCase) hostName(rank int) string { return fc.Hosts[fc.HostOf[rank]].Name }

// linkDown is for an interface that went down during the run, and may have lost its routes with that.
func (fc *failureCase) linkDown() *explanation {
	down := fc.most(func(p results.Probe) bool {
		return p.Out.Outcome == results.DialLinkDown || p.Back.Outcome == results.DialLinkDown
	})
	if len(down) == 0 {
		return nil
	}
	rank := down[0].From
	if down[0].Out.Outcome != results.DialLinkDown {
		rank = down[0].To
	}
	return &explanation{cause: CauseDown, remedy: interfaceRemedy,
		evidence: "At the end of the run the interface of " + fc.withAddress(rank) + " was down."}
}

const interfaceRemedy = "Check the interface's cable and switch port, and that it is switched on."

// wrongAddress is for hosts that disagree on whether they are neighbours.
func (fc *failureCase) wrongAddress() *explanation {
	disagree := fc.most(func(p results.Probe) bool {
		own, other := fc.prefix(p.From), fc.prefix(p.To)
		return own.IsValid() && other.IsValid() && own.Contains(other.Addr()) != other.Contains(own.Addr())
	})
	if len(disagree) == 0 {
		return nil
	}
	a, b := disagree[0].From, disagree[0].To
	return &explanation{cause: CauseAddress,
		summary: fmt.Sprintf("wrong netmask; %s has %v, and %s has %v",
			fc.hostName(a), fc.prefix(a), fc.hostName(b), fc.prefix(b)),
		evidence: fc.share(disagree) + ", only one of the two hosts takes the other for a neighbour.",
		remedy:   "Give the hosts of a subnet the same netmask."}
}

// wrongRoute is for a host that has no route to the other, or one that is unlike the route back.
func (fc *failureCase) wrongRoute() *explanation {
	fault := func(p results.Probe) (words string, rank int) {
		if words = fc.routeFault(p.From, p.To, p.Out, p.Back); words != "" {
			return words, p.From
		}
		return fc.routeFault(p.To, p.From, p.Back, p.Out), p.To
	}
	astray := fc.most(func(p results.Probe) bool {
		words, _ := fault(p)
		return words != ""
	})
	if len(astray) == 0 {
		return nil
	}
	words, rank := fault(astray[0])
	return &explanation{cause: CauseAddress, summary: words,
		evidence: fc.share(astray) + ", a host's routes do not lead to the other over the network under test.",
		remedy:   fmt.Sprintf("Compare `ip address` and `ip route` on %s with a good host.", fc.hostName(rank))}
}

// routeFault words what is wrong with the route of a dial, if anything is.
func (fc *failureCase) routeFault(from, to int, out, back results.Dial) string {
	way := fmt.Sprintf("route from %s to %s", fc.withAddress(from), fc.withAddress(to))
	devices := fc.sweep.Devices
	switch {
	case out.Outcome == "":
		return ""
	case out.Via == "":
		return "no " + way
	case max(from, to) < len(devices) && out.Via != devices[from].Name && back.Via == devices[to].Name:
		return "the " + way + " leaves by " + out.Via
	case out.Gateway != "" && back.Gateway == "" && back.Via != "":
		return "the " + way + " leads through " + out.Gateway + ", and the one back is direct"
	}
	return ""
}

// stalledClass is for paths that pass packets, but none of the flows' traffic class.
func (fc *failureCase) stalledClass() *explanation {
	stalled, lost := 0, 0
	for _, p := range fc.sweep.Paths {
		if fc.failed[[2]int{p.From, p.To}] && (!p.OutArrived || !p.BackArrived) {
			stalled, lost = stalled+count(p.ClassStalls), lost+1
		}
	}
	if fc.sweep.Verbs == nil || 2*stalled <= lost {
		return nil
	}
	return &explanation{cause: CauseFilter,
		summary:  fmt.Sprintf("the queue of traffic class %d passes nothing", fc.sweep.Verbs.TrafficClass),
		evidence: fmt.Sprintf("On %d of %s, a probe in class 0 went further.", stalled, units.Count(lost, "traced path")),
		remedy:   "Look at that queue on the switch ports: its pause frames, PFC watchdog, buffers and policers."}
}

func (fc *failureCase) withAddress(rank int) string {
	if rank >= len(fc.sweep.Devices) {
		return fc.hostName(rank)
	}
	return fmt.Sprintf("%s (%s)", fc.hostName(rank), fc.sweep.Devices[rank].Address)
}

// takenAddress is for a host for which a machine outside the run answers.
func (fc *failureCase) takenAddress() *explanation {
	if fc.host < 0 || len(fc.probes) == 0 {
		return nil
	}
	host := fc.described(fc.hostName(fc.probes[0].From))
	const ethernetText = len("02:00:00:00:00:01") // the addresses of IPoIB are not those of the inventory
	foreign := fc.most(func(p results.Probe) bool {
		own := func(d results.PortDetail) bool { return d.GUID == p.Back.Neighbour }
		// A router that answers for every host does so in both directions.
		proxy := p.Back.Neighbour == p.Out.Neighbour
		return host != nil && len(p.Back.Neighbour) == ethernetText && !proxy && !slices.ContainsFunc(host.Details, own)
	})
	if len(foreign) == 0 {
		return nil
	}
	return &explanation{cause: CauseAddress,
		summary: fmt.Sprintf("duplicate address; %s answers for %s",
			foreign[0].Back.Neighbour, fc.withAddress(foreign[0].From)),
		evidence: fc.share(foreign) + ", the partner sends to a hardware address that the host does not have.",
		remedy:   "Find that hardware address in the switches' tables, and change one of the two IP addresses."}
}

const mtuRemedy = "Raise the MTU of the ports at both ends of the link to that of the hosts, or lower the hosts' MTU."

func (fc *failureCase) smallMTU() *explanation {
	limits := func(d results.Dial) bool { return d.Passed > 0 && d.Dropped > 0 }
	narrow := fc.most(func(p results.Probe) bool { return limits(p.Out) || limits(p.Back) })
	if len(narrow) > 0 {
		// A lost probe only lowers a figure.
		passed := 0
		for _, p := range narrow {
			for _, d := range []results.Dial{p.Out, p.Back} {
				if limits(d) {
					passed = max(passed, d.Passed)
				}
			}
		}
		agree := func(p results.Probe) bool { return p.Out.Passed == passed || p.Back.Passed == passed }
		if fc.byChance() && (len(narrow) < 2 || len(fc.most(agree)) < 2) {
			return nil
		}
		return &explanation{cause: CauseMTU, remedy: mtuRemedy,
			summary:  fmt.Sprintf("wrong MTU; packets above %d bytes are dropped", passed),
			evidence: fc.share(narrow) + ", small packets arrive and those of the hosts' full size do not."}
	}
	narrow = fc.most(func(p results.Probe) bool { return p.PassedMessage > 0 && p.FailedMessage > 0 })
	if len(narrow) > 0 {
		return &explanation{cause: CauseMTU, remedy: mtuRemedy,
			summary:  messageLimit(narrow[0].PassedMessage, narrow[0].FailedMessage),
			evidence: fc.share(narrow) + ", messages fail from some size on."}
	}
	return fc.smallMessagesPass()
}

func messageLimit(passed, failed int64) string {
	return fmt.Sprintf("wrong MTU; messages of %s pass, and those of %s do not", units.Size(passed), units.Size(failed))
}

// smallMessagesPass is for a run without probes that has several sizes. The pairs must pass
// at every smaller size and connect at this one, or the link may have died between the sweeps.
func (fc *failureCase) smallMessagesPass() *explanation {
	const largestMTU = 9216
	if len(fc.probes) > 0 || len(fc.finding.Pairs) == 0 {
		return nil
	}
	passed, failed := int64(-1), fc.sweep.MessageBytes
	for i := range fc.Run.Sweeps {
		sweep := &fc.Run.Sweeps[i]
		if !slices.Contains(fc.sweepsOfLane(), sweep) {
			continue
		}
		switch {
		case fc.allCited(i, func(c results.Cell) bool { return c.Status == results.OK }):
			passed = max(passed, sweep.MessageBytes)
		case fc.allCited(i, func(c results.Cell) bool { return c.Cause == results.Timeout }):
			failed = min(failed, sweep.MessageBytes)
		case sweep == fc.sweep:
			return nil
		}
	}
	if passed < 0 || passed >= failed || passed > largestMTU {
		return nil
	}
	return &explanation{cause: CauseMTU, remedy: mtuRemedy, summary: messageLimit(passed, failed),
		evidence: "The connections are made, and stall at the first large message."}
}

// allCited reports whether a test holds for each of the finding's cells that a sweep has, and it has some.
func (fc *failureCase) allCited(sweep int, test func(results.Cell) bool) bool {
	found := false
	for _, pair := range fc.finding.Pairs {
		row, _ := fc.Run.Row(nil, sweep, pair[0])
		i := slices.IndexFunc(row, func(c results.Cell) bool { return int(c.To) == pair[1] })
		if i >= 0 && !test(row[i]) {
			return false
		}
		found = found || i >= 0
	}
	return found
}

// byChance reports whether probes through a switch may pass or fail by the path that each happens to take.
func (fc *failureCase) byChance() bool {
	works := func(p results.Probe) bool {
		return connected(p.Out) && connected(p.Back) && p.Out.Dropped+p.Back.Dropped == 0
	}
	return fc.host < 0 && len(fc.probes) > 0 && (fc.a.Varying || slices.ContainsFunc(fc.probes, works))
}

func connected(d results.Dial) bool { return d.Outcome == results.DialConnected }

// ceased reports whether a rank worked with other hosts in a sweep, but neither after a failure nor in a retest.
// Hosts remember an answer to ARP for half a minute, so then it proves nothing.
func (fc *failureCase) ceased(rank int) bool {
	remote := func(other int) bool { return fc.HostOf[other] != fc.HostOf[rank] }
	for _, t := range fc.sweep.Retests {
		to := int(t.Cell.To)
		if t.Cell.Status == results.OK && (t.From == rank && remote(to) || to == rank && remote(t.From)) {
			return false
		}
	}
	if cells, _ := fc.Run.Cells(nil, fc.a.Sweep, rank); len(cells) > 0 {
		last := slices.MaxFunc(cells, func(p, q results.Cell) int { return cmp.Compare(p.Step, q.Step) })
		failedBefore := slices.ContainsFunc(cells, func(c results.Cell) bool {
			return c.Status == results.Failed && c.Step < last.Step
		})
		if failedBefore && last.Status == results.OK && remote(int(last.To)) {
			return false
		}
	}
	for sweep := range fc.Run.Sweeps {
		cells, _ := fc.Run.Cells(nil, sweep, rank)
		if slices.ContainsFunc(cells, func(c results.Cell) bool { return c.Samples > 0 && remote(int(c.To)) }) {
			return true
		}
	}
	return false
}

// filter is for paths on which something answers: the other direction, a rejection, or ARP. A link that
// is dead in one direction lets no connection through, since each needs both.
func (fc *failureCase) filter() *explanation {
	rejected := func(d results.Dial) bool {
		return d.Outcome == results.DialRejected || d.Outcome == results.DialForbidden
	}
	blocked := fc.most(func(p results.Probe) bool {
		neighbours := p.Out.Neighbour != "" && p.Back.Neighbour != "" && !fc.ceased(p.From)
		answered := (connected(p.Out) || connected(p.Back) || neighbours) && !fc.byChance()
		alive := answered || rejected(p.Out) || rejected(p.Back)
		open := connected(p.Out) && connected(p.Back)
		return alive && !open
	})
	if len(blocked) == 0 {
		return nil
	}
	inward, outward := 0, 0
	for _, p := range blocked {
		if connected(p.Out) {
			inward++
		} else if connected(p.Back) {
			outward++
		}
	}
	direction, verb := "connections", "drops"
	var ports []int
	for _, p := range blocked {
		d := p.Back
		if connected(d) {
			d = p.Out
		}
		ports = append(ports, d.Port)
		if rejected(d) {
			verb = "rejects"
		}
	}
	switch {
	case fc.host >= 0 && 2*inward > len(blocked):
		direction = "incoming connections"
	case fc.host >= 0 && 2*outward > len(blocked):
		direction = "outgoing connections"
	}
	return &explanation{cause: CauseFilter,
		summary:  fmt.Sprintf("a filter %s %s to TCP %s", verb, direction, portList(ports)),
		evidence: fc.share(blocked) + ", the hosts hear each other, but the port of a rank cannot be reached.",
		remedy: "Look at the firewall (`nft list ruleset`) and the switches' access lists. " +
			"Allow TCP between the hosts, or allow a range of ports and give it as --port-range."}
}

func portList(ports []int) string {
	const most = 3
	slices.Sort(ports)
	ports = slices.Compact(ports)
	var words []string
	for _, port := range ports {
		words = append(words, strconv.Itoa(port))
	}
	switch {
	case len(words) == 1:
		return "port " + words[0]
	case len(words) > most:
		return fmt.Sprintf("ports (%d tried, from %s to %s)", len(words), words[0], words[len(words)-1])
	}
	return "ports " + strings.Join(words, ", ")
}

func (fc *failureCase) down() *explanation {
	dead := fc.most(func(p results.Probe) bool {
		return !connected(p.Out) && !connected(p.Back) && p.PassedMessage == 0
	})
	if len(dead) == 0 && fc.byChance() && fc.a.Varying {
		return &explanation{cause: CauseDown, remedy: "Look for an uplink that routes still lead over, and shut it down.",
			evidence: "Packets with the same addresses and ports arrive or not, by the path that they take."}
	}
	if len(dead) == 0 {
		return nil
	}
	e := &explanation{cause: CauseDown, evidence: fc.share(dead) + ", not even the smallest packet was answered.",
		remedy: "Routes still lead over it: shut it down on both switches, then check cable and transceivers."}
	if len(fc.finding.Ports) == 0 {
		e.remedy = "Check the cables and switch ports, VLANs and routes, and for a firewall that drops everything."
	}
	return e
}
