package locate

import (
	"cmp"
	"math"
	"slices"
)

// quietProof different pairs must be slow alone to confirm what they pass.
const quietProof = 3

// findCulprits picks, again and again, the part that is not cleared and that most slow trials pass.
func (q *quiet) findCulprits() {
	for range maxCables {
		best := q.most(q.gain, func(at part) bool { return !q.tallies[at].cleared() })
		if best < 0 {
			return
		}
		rivals := q.rivals(best, func(at part) bool { return !q.tallies[at].wasFast() && q.tallies[at].fine <= q.tallies[best].fine })
		q.accuse(q.suspect(best), best, rivals)
	}
}

// gain ranks the parts that are not cleared. One stray trial must not put a switch or an uplink before its cable.
func (q *quiet) gain(at part) int32 {
	gain := 2 * (q.tallies[at].slow - 4*q.tallies[at].fine)
	if at.thing() >= q.uplinks {
		gain -= 3
	}
	return gain
}

// most returns the eligible part with the highest score that a slow trial passes, or -1.
func (q *quiet) most(score func(part) int32, eligible func(part) bool) part {
	best := part(-1)
	for at := range part(len(q.tallies)) {
		if q.tallies[at].slow > 0 && eligible(at) && (best < 0 || score(at) > score(best)) {
			best = at
		}
	}
	return best
}

// slowThrough returns the unexplained slow trials that pass a part.
func (q *quiet) slowThrough(at part) (trials []*trial) {
	for i := range q.trials {
		if t := &q.trials[i]; t.slow && !t.explained && slices.Contains(t.parts, at) {
			trials = append(trials, t)
		}
	}
	return trials
}

// rivals returns a part of each other thing that all the slow trials through a part pass as well.
func (q *quiet) rivals(of part, eligible func(part) bool) []part {
	trials := q.slowThrough(of)
	rivals := slices.DeleteFunc(slices.Sorted(slices.Values(trials[0].parts)), func(at part) bool {
		return at.thing() == of.thing() || !eligible(at) || slices.ContainsFunc(trials, func(t *trial) bool { return !slices.Contains(t.parts, at) })
	})
	return slices.CompactFunc(rivals, func(a, b part) bool { return a.thing() == b.thing() })
}

// accuse takes the slow trials through a part out of play. One alone may be a spike, and is only followed up.
func (q *quiet) accuse(s *Suspect, at part, rivals []part) {
	trials := q.slowThrough(at)
	for _, t := range trials {
		t.explained = true
		q.tally(t, -1)
	}
	if q.leads = append(q.leads, append([]part{at}, rivals...)); len(trials) < 2 {
		return
	}
	status := Confirmed
	for _, rival := range rivals {
		other := q.suspect(rival)
		switch {
		case q.tallies[rival].digest != q.tallies[at].digest:
			status = Unclear
		case s.Shape == AnUplink && other.Shape == AnUplink:
			s.Groups = append(s.Groups, other.Groups[0])
		}
		if other.Shape == ACable || other.Shape == ASwitch && len(other.Groups) == 0 {
			s.Alike = append(s.Alike, other)
		}
	}
	if len(trials) < quietProof {
		status = Unclear
	}
	q.register(s)
	var found []*Suspect
	for e := range q.live {
		if found = q.covering(found[:0], e.from, e.to, &q.lanes); slices.Contains(found, s) {
			q.measure(s, e)
			e.gone = true
		}
	}
	slices.SortFunc(trials, func(t, u *trial) int { return cmp.Compare(q.excess(&t.edge), q.excess(&u.edge)) })
	middle := trials[(len(trials)-1)/2]
	s.Quiet, s.Status, s.Level = true, status, q.excess(&middle.edge)
	s.Retested, s.Control = math.Exp(float64(middle.x)), math.Exp(q.normal[middle.class])
	s.Through, s.Normal = s.Retested, s.Control
	s.Slow, s.Cells = len(trials), len(trials)+int(q.tallies[at].tried)
	for _, t := range trials {
		if s.Retests += t.retests; len(s.Examples) < maxExamples {
			s.Examples = append(s.Examples, [2]int{int(t.from), int(t.to)})
		}
	}
}

// findPartialUplink looks for a group that nearly all the remaining slow trials leave or enter,
// as they do when one of its cables is bad and the routes are unknown or wrong.
func (q *quiet) findPartialUplink() {
	var left count
	for i := range q.trials {
		if t := &q.trials[i]; !t.explained {
			left.add(t.slow)
		}
	}
	eligible := func(at part) bool { return q.isUplink(at) && at.side() == Both }
	best := q.most(func(at part) int32 { return q.tallies[at].slow }, eligible)
	if best < 0 {
		return
	}
	tally, rivals, trials := q.tallies[best], q.rivals(best, eligible), q.slowThrough(best)
	// Among so many trials noise makes some slow, but not twice.
	q.repeats = slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return t.retests > 1 })
	q.leads = append(q.leads, append([]part{best}, rivals...))
	// It has had far more trials than others, so it must also have far more than its share of slow ones.
	rest := left.minus(count{tally.tried, tally.slow})
	chance := surprise(float64(tally.slow), float64(tally.tried), (float64(rest.slow)+0.5)/float64(rest.n+1))
	if tally.slow < 2*quietProof || 5*tally.slow < 4*left.slow || !significant(chance, 1) {
		return
	}
	s := q.suspect(best)
	s.Partial = true
	// A group above it holds the same trials as a matter of course.
	q.accuse(s, best, slices.DeleteFunc(rivals, func(at part) bool { return q.contains(at.thing()-q.uplinks, s.Groups[0]) }))
	if len(trials)-len(q.repeats) < quietProof && 2*tally.slow < tally.tried {
		s.Status = Unclear
	}
}

// contains says whether a group lies within another.
func (f *field) contains(outer, inner int) bool {
	for ; inner >= 0; inner = f.Layout.Groups[inner].Parent {
		if inner == outer {
			return true
		}
	}
	return false
}
