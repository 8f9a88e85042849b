package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/diagnose/internal/model"
)

const (
	// minHosts give a pair something to be compared with.
	minHosts = 3
	// blindLimit is the slowdown that a run must have been able to show, to clear a host.
	blindLimit = 100
	// A host is an exception to the stated sensitivity if it needs this many times the median host's.
	exceptionFactor = 2
)

// conclude orders the findings and gives the verdicts.
func (c *checker) conclude() {
	r := c.result
	slices.SortStableFunc(r.Findings, func(p, q Finding) int { return gravity(&q)/2 - gravity(&p)/2 })
	faulty, faults := map[string]bool{}, 0
	for _, f := range r.Findings {
		if f.Severity != Fault {
			continue
		}
		faults++
		for _, host := range f.Hosts {
			faulty[host] = true
		}
	}
	for i := range r.Hosts {
		h := &r.Hosts[i]
		switch {
		case faulty[h.Name]:
			h.Verdict = Faulty
		case c.proven[i] && !c.doubted[i] && c.Run.Complete && c.blind[i] < blindLimit:
			h.Verdict = Healthy
		default:
			h.Verdict = Inconclusive
		}
	}
	doubt := c.doubt()
	switch {
	case faults == 1:
		r.Verdict, r.Reason = Faulty, r.Findings[0].Summary+"."
	case faults > 1:
		r.Verdict, r.Reason = Faulty, fmt.Sprintf("%d faults, the first: %s.", faults, r.Findings[0].Summary)
	case doubt != "":
		r.Verdict, r.Reason = Inconclusive, doubt
	default:
		r.Verdict, r.Reason = Healthy, c.assurance()+c.loadCaveat()
	}
}

// doubt says why a run without a fault is still no proof of health, if it is not.
func (c *checker) doubt() string {
	switch {
	case !c.Run.Complete && c.Run.Stopped != "":
		return "The run stopped early (" + strings.TrimSuffix(c.Run.Stopped, ".") + "), with no fault seen until then."
	case !c.Run.Complete:
		return "The run did not reach its end, and no fault was seen until then."
	case c.measured == 0:
		return "Nothing was measured."
	case len(c.doubts) > 0:
		return c.doubts[0]
	case c.loadDoubt() != "":
		return c.loadDoubt()
	case c.compared > 0 && len(c.unmeasured()) > 0:
		return "Nothing was measured between " + fold(c.unmeasured()) + " and any other host."
	case c.compared >= minHosts && slices.Min(c.blind) > blindLimit:
		return fmt.Sprintf("The times scatter so widely that a host %d times slower might not have shown; "+
			"use more or larger messages.", blindLimit)
	case !c.judged && (c.compared == minHosts-1 || len(c.Run.Ranks) < minHosts):
		return "A single pair has nothing to be compared with; add a third, a limit such as --min-bandwidth, " +
			"or a baseline."
	}
	return ""
}

// unmeasured returns the hosts that have no time to another.
func (c *checker) unmeasured() []string {
	var names []string
	for _, h := range c.result.Hosts {
		if math.IsNaN(h.Slowdown) && c.wasAskedAbout(h.Name) {
			names = append(names, h.Name)
		}
	}
	return names
}

// assurance says what a healthy verdict is worth: the slowdown of a host that would have shown.
func (c *checker) assurance() string {
	switch {
	case c.compared == 0:
		return "No fault among ranks on one host; this run says nothing about the network."
	case c.compared < minHosts:
		return "The two hosts meet the standard that was given."
	}
	finite := slices.DeleteFunc(slices.Clone(c.blind), func(factor float64) bool { return math.IsInf(factor, 1) })
	limit := 1 + exceptionFactor*(model.Median(finite)-1)
	worst := 1.0
	var exceptions []string
	for h, factor := range c.blind {
		if factor > limit {
			exceptions = append(exceptions, c.Hosts[h].Name)
		} else {
			worst = max(worst, factor)
		}
	}
	text := fmt.Sprintf("No fault among %d hosts; a host %s would have shown", c.compared, slower(roundUp(worst)))
	if len(exceptions) > 0 {
		text += ", except for " + fold(exceptions)
	}
	if cables := c.result.Cables; cables != nil {
		text += fmt.Sprintf(". %d of %d known cables were crossed in both directions",
			len(cables.Covered), len(cables.Covered)+len(cables.Missed))
	}
	if c.congested {
		return text + ". Collisions may hide a slow pair or cable."
	}
	return text + "."
}
