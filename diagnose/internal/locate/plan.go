package locate

import (
	"cmp"
	"math"
	"slices"

	"linktest/results"
)

const (
	// retestsPerSuspect outvote one that a spike spoils.
	retestsPerSuspect = 3
	// extraPerBudget bounds a round's retests beyond the slowest, as a multiple of the budget.
	extraPerBudget = 16
	// maxOneWay suspects are measured one way at a time.
	maxOneWay = 8
)

// chooseControls keeps a few normal cells of each class, spread over the sample.
func (f *field) chooseControls() {
	for i := range min(len(f.edges), sampleCells) {
		e := *f.scattered(i)
		if len(f.controls[e.class]) < retestsPerSuspect && !e.gone && !f.norms.isSlow(&e) && f.active(e.from) && f.active(e.to) {
			f.controls[e.class] = append(f.controls[e.class], e)
		}
	}
}

// planner gathers a round of retests.
type planner struct {
	*field
	plan    []results.Retest
	limit   int
	touched [classes]bool
}

// Plan returns the next retests: in the first round, as many of the slowest cells as
// Slowest says, spread over the suspects; and in every round, what the suspects still need.
func (a *Analysis) Plan() ([]results.Retest, error) {
	p := &planner{field: a.slow}
	suspects := slices.DeleteFunc(slices.Clone(p.suspects), func(s *Suspect) bool {
		return s.Status == Minor || s.Shape == APair || s.Shape == AScatter
	})
	slices.SortStableFunc(suspects, func(s, t *Suspect) int { return cmp.Compare(t.Level, s.Level) })
	// The launcher's probes of ranks that it set aside may be there before the first round.
	first := !slices.ContainsFunc(a.sweep.Retests, func(t results.Retest) bool { return t.Purpose == results.Slowest })
	if first {
		p.slowest(slices.Concat(suspects, p.candidates))
	}
	slowest := len(p.plan)
	p.limit = slowest + extraPerBudget*max(min(a.Slowest, len(a.HostOf)), 4)
	p.neighbours(suspects)
	for _, s := range suspects {
		p.examine(s)
	}
	// A retest for every second step adds a quarter to the sweep's time.
	p.limit += min(len(p.screen), len(a.sweep.Steps)/2, maxReserve)
	for _, cell := range p.screen {
		p.add(cell, results.Reference, 2)
	}
	if !first {
		p.examinePairs()
		p.bothWays(slices.Concat(suspects, p.candidates))
		p.limit += len(p.reserve)
		for _, cell := range p.reserve {
			p.add(cell, results.Reference, 1)
		}
	}
	if len(p.plan) > slowest {
		p.addControls()
	}
	var row []results.Cell
	for i := range p.plan {
		t := &p.plan[i]
		var err error
		if row, err = a.Run.Row(row, a.Sweep, t.From); err != nil {
			return nil, err
		}
		if k := slices.IndexFunc(row, func(c results.Cell) bool { return c.To == t.Cell.To && timed(&c) }); k >= 0 {
			t.First = row[k].Mean
		}
	}
	slices.SortStableFunc(p.plan[:slowest], func(s, t results.Retest) int { return cmp.Compare(t.First, s.First) })
	return p.plan, nil
}

// times returns how often a cell was retested or is planned to be.
func (p *planner) times(cell [2]int, oneWay bool) int {
	n := 0
	for _, list := range [][]results.Retest{p.sweep.Retests, p.plan} {
		for i := range list {
			if t := &list[i]; t.From == cell[0] && int(t.Cell.To) == cell[1] && (t.Purpose == results.OneWay) == oneWay {
				n++
			}
		}
	}
	return n
}

// add plans a cell unless it has had so many retests, and reports whether it did.
func (p *planner) add(cell [2]int, purpose results.Purpose, enough int) bool {
	from, to := int32(cell[0]), int32(cell[1])
	if len(p.plan) >= p.limit || !p.active(from) || !p.active(to) || p.times(cell, purpose == results.OneWay) >= enough {
		return false
	}
	p.plan = append(p.plan, results.Retest{From: cell[0], Purpose: purpose, First: math.NaN(), Cell: results.Cell{To: to}})
	p.touched[p.class(from, to)] = p.touched[p.class(from, to)] || purpose == results.Reference
	return true
}

// slowest gives each suspect up to two of its cells in turn, and the rest of the budget to the slowest cells.
func (p *planner) slowest(suspects []*Suspect) {
	p.limit = p.Slowest
	for turn := range 2 {
		for _, s := range suspects {
			if turn < len(s.Examples) {
				p.add(s.Examples[turn], results.Slowest, 1)
			}
		}
	}
	spread := p.plan
	for _, c := range p.cells.slowest {
		taken := func(t results.Retest) bool { return t.From == int(c.from) && t.Cell.To == c.to }
		if len(p.plan) < p.limit && !slices.ContainsFunc(spread, taken) {
			p.plan = append(p.plan, results.Retest{From: int(c.from), First: c.mean, Cell: results.Cell{To: c.to}})
		}
	}
}

// examine retests a suspect with good partners; an end, also with one on its own leaf.
func (p *planner) examine(s *Suspect) {
	if len(p.plan) >= p.limit {
		return
	}
	if s.Shape == AnEnd && !slices.ContainsFunc(s.verdicts, func(t retested) bool { return t.class == sameLeaf }) {
		for _, mate := range p.goodMates(s.Ends[0]) {
			cell := [2]int{p.Ends[s.Ends[0]].Ranks[0], p.Ends[mate].Ranks[0]}
			if s.Side == In {
				cell[0], cell[1] = cell[1], cell[0]
			}
			p.add(cell, results.Reference, 1)
		}
	}
	if s.Retests >= retestsPerSuspect {
		return
	}
	// Pairs that differ come first, then their other cells.
	wanted := retestsPerSuspect - s.Retests
	for _, fresh := range []bool{true, false} {
		for _, cell := range s.Examples {
			if wanted > 0 && (!fresh || p.times([2]int{cell[1], cell[0]}, false) == 0) && p.add(cell, results.Reference, 1) {
				wanted--
			}
		}
	}
}

// goodMates returns up to two ends of other hosts on an end's leaf that are not suspects.
func (p *planner) goodMates(end int32) (mates []int32) {
	if len(p.Layout.Groups) < 2 || p.Layout.Levels[0][end] < 0 {
		return nil
	}
	for _, other := range p.Layout.Groups[p.Layout.Levels[0][end]].Ends {
		if len(mates) < 2 && p.Ends[other].Host != p.Ends[end].Host && p.byEnd[other] == nil && p.active(int32(p.Ends[other].Ranks[0])) {
			mates = append(mates, other)
		}
	}
	return mates
}

// neighbours tries suspect ends against each other where nothing shows which share a switch.
func (p *planner) neighbours(suspects []*Suspect) {
	var ends []int32
	for _, s := range suspects {
		if s.Shape == AnEnd && s.Status >= Unclear {
			ends = append(ends, s.Ends[0])
		}
	}
	slices.Sort(ends)
	for i := 1; i < min(len(ends), 5) && len(p.Layout.Groups) < 2; i++ {
		if s, t := &p.Ends[ends[i-1]], &p.Ends[ends[i]]; s.Host != t.Host {
			p.add([2]int{s.Ranks[0], t.Ranks[0]}, results.Reference, 1)
			p.add([2]int{t.Ranks[0], s.Ranks[0]}, results.Reference, 1)
		}
	}
}

// examinePairs retests each candidate once, and those that stay slow until they have enough.
func (p *planner) examinePairs() {
	slow := 0
	for _, s := range p.candidates {
		wanted := 1
		if s.Status != Cleared && (s.Retests > 0 || len(p.candidates) < manyPairs) {
			if slow++; slow <= 2*manyPairs {
				wanted = retestsPerSuspect
			}
			if s.Retests > 0 && slow < manyPairs {
				p.withOthers(s)
			}
		}
		for i := s.Retests; i < wanted; i++ {
			p.add(s.Examples[i%len(s.Examples)], results.Reference, retestsPerSuspect)
		}
	}
}

// withOthers tries each end of a slow pair with two good partners, in case it is the end that is slow.
func (p *planner) withOthers(s *Suspect) {
	for _, end := range s.Ends {
		rank, tried := int32(p.Ends[end].Ranks[0]), 0
		for class := classes - 1; class >= sameLeaf; class-- {
			for _, e := range p.controls[class] {
				if tried < 2 && !slices.Contains(s.Ends, p.endOf[e.to]) && p.HostOf[e.to] != p.HostOf[rank] {
					p.add([2]int{int(rank), int(e.to)}, results.Reference, 1)
					tried++
				}
			}
		}
	}
}

// bothWays tells a sending fault from a receiving one.
func (p *planner) bothWays(suspects []*Suspect) {
	n := 0
	for _, s := range suspects {
		if s.Status != Confirmed || s.Shape != AnEnd && s.Shape != APair || p.oneWay {
			continue
		}
		if n++; n <= maxOneWay && s.Sending+s.Receiving == 0 {
			p.add(s.Examples[0], results.OneWay, 1)
			p.add([2]int{s.Examples[0][1], s.Examples[0][0]}, results.OneWay, 1)
		}
	}
}

// addControls adds good pairs of the classes that are retested; of any class, if those have none.
func (p *planner) addControls() {
	p.limit = math.MaxInt
	lacking := false
	for class, touched := range p.touched {
		lacking = lacking || touched && len(p.controls[class]) < 2
	}
	for class, controls := range p.controls {
		for _, e := range controls {
			if p.touched[class] || lacking {
				p.add([2]int{int(e.from), int(e.to)}, results.Reference, 1)
			}
		}
	}
}
