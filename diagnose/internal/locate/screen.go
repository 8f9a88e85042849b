package locate

import (
	"cmp"
	"slices"
)

const (
	// quietControls of a class are retested to learn its time without load.
	quietControls = 8
	// partSample cells through a part are kept, to choose its retests from.
	partSample = 32
	// maxScreened parts are more than a round's retests can pass.
	maxScreened = 16 * maxReserve
	// leadTrials are wanted of a lead and of each rival; of an uplink that is slow in part, the whole sample.
	leadTrials = 5
)

// screen chooses the retests of a sweep in which flows collided.
type screen struct {
	*quiet
	samples map[part][]*edge
	taken   map[[2]int32]bool
	planned map[part]int32
	cells   [][2]int
}

// wanted returns repeats and controls, then what tells each lead from its rivals, then a pair through every part that nothing has cleared.
func (q *quiet) wanted() [][2]int {
	s := &screen{quiet: q, taken: map[[2]int32]bool{}, planned: map[part]int32{}, samples: map[part][]*edge{}}
	for i := range q.trials {
		t := &q.trials[i]
		if s.taken[q.pairOf(&t.edge)] = true; t.stalled() && !t.fine {
			s.take(&t.edge)
		}
	}
	for _, t := range q.repeats[:min(len(q.repeats), 2*quietProof)] {
		s.take(&t.edge)
	}
	inLead := map[part]bool{}
	for _, at := range slices.Concat(q.leads...) {
		inLead[at] = true
	}
	s.sample(inLead)
	for _, lead := range q.leads {
		for _, at := range lead {
			s.follow(at, inLead)
		}
	}
	for at := range part(len(q.tallies)) {
		if s.unknown(at) {
			s.take(s.best(at, s.unknown, 1))
		}
	}
	return s.cells
}

// unknown says whether a part could hide a fault that no retest would meet.
func (s *screen) unknown(at part) bool {
	t := &s.tallies[at]
	return t.cells > 0 && !t.cleared() && t.tried+s.planned[at] == 0
}

// sample goes through the cells in a scattered order. It plans the controls, and keeps some cells of each part that needs them.
func (s *screen) sample(inLead map[part]bool) {
	controls := s.controlled
	for i := range s.edges {
		e := s.scattered(i)
		if s.taken[s.pairOf(e)] || !s.active(e.from) || !s.active(e.to) {
			continue
		}
		if controls[e.class] < quietControls && !e.gone && s.isControl(float64(e.x), e.class) {
			controls[e.class]++
			s.take(e)
		}
		for _, at := range s.of(e) {
			kept, known := s.samples[at]
			if len(kept) < partSample && (inLead[at] || !e.gone && s.unknown(at) && (known || len(s.samples) < maxScreened)) {
				s.samples[at] = append(kept, e)
			}
		}
	}
}

// follow plans pairs through a part that pass as few other leads as can be.
func (s *screen) follow(at part, inLead map[part]bool) {
	wanted := leadTrials
	if s.tallies[at].cleared() {
		wanted = partSample
	}
	for i := range s.trials {
		if slices.Contains(s.trials[i].parts, at) {
			wanted--
		}
	}
	// Its earlier trials may all pass a rival as well.
	if slices.ContainsFunc(s.leads, func(lead []part) bool { return len(lead) > 1 && slices.Contains(lead, at) }) {
		wanted = max(wanted, quietProof)
	}
	for range wanted {
		s.take(s.best(at, func(other part) bool { return inLead[other] }, -1))
	}
}

// best returns the cell through a part, not yet tried, that passes the most parts that count; with sign -1, the fewest.
func (s *screen) best(at part, counts func(part) bool, sign int) *edge {
	score := func(e *edge) (n int) {
		for _, other := range s.of(e) {
			if counts(other) {
				n += sign
			}
		}
		return n
	}
	fresh := slices.DeleteFunc(s.samples[at], func(e *edge) bool { return s.taken[s.pairOf(e)] })
	if s.samples[at] = fresh; len(fresh) == 0 {
		return nil
	}
	return slices.MaxFunc(fresh, func(a, b *edge) int { return cmp.Compare(score(a), score(b)) })
}

func (s *screen) take(e *edge) {
	if e == nil {
		return
	}
	s.taken[s.pairOf(e)], s.cells = true, append(s.cells, [2]int{int(e.from), int(e.to)})
	for _, at := range s.of(e) {
		s.planned[at]++
	}
}
