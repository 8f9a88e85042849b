package locate

import (
	"fmt"
	"slices"
)

const (
	// maxCables bounds the search, each step of which traces every sampled cell.
	maxCables = 48
	// maxOneWayCables are believed. Wrong tables can explain nearly anything by many one-way faults.
	maxOneWayCables = 2
)

// route appends the lanes that a cell's data take: there, and unless the kernel is one way, back.
func (a *Analysis) route(lanes []int32, p, q int32) ([]int32, bool) {
	from, to := a.Layout.Adapter[p], a.Layout.Adapter[q]
	if from < 0 || to < 0 {
		return lanes, false
	}
	start := len(lanes)
	lanes, ok := a.Router.Trace(lanes, from, to)
	if ok && !a.oneWay {
		lanes, ok = a.Router.Trace(lanes, to, from)
	}
	if !ok {
		return lanes[:start], false
	}
	return lanes, true
}

// routesApply says whether the routes can be those that the sweep took; if not, RoutesDoubt says why.
func (a *Analysis) routesApply() bool {
	if a.Layout.Map == nil || !a.Layout.Exact {
		a.RoutesDoubt = "the run's adapters or their LIDs do not match those of the topology"
		return false
	}
	var traced count
	var lanes []int32
	for i := 0; i < len(a.cells.network); i += 1 + len(a.cells.network)/2000 {
		e := &a.cells.network[i]
		if p, q := a.endOf[e.from], a.endOf[e.to]; a.Layout.Adapter[p] >= 0 && a.Layout.Adapter[q] >= 0 {
			var ok bool
			lanes, ok = a.route(lanes[:0], p, q)
			traced.add(!ok)
		}
	}
	if traced.share() > 0.05 {
		a.RoutesDoubt = fmt.Sprintf("the forwarding tables lead nowhere for %.0f%% of the pairs that were measured, "+
			"so they are stale or incomplete", 100*traced.share())
	}
	return a.RoutesDoubt == ""
}

// findCables picks, again and again, the cable, direction of a cable or upper
// switch that carries the most slow cells and next to no others.
func (f *field) findCables() {
	parts := f.tallyParts()
	for range maxCables {
		best := -1
		for i, c := range parts {
			if suspicious(c) && (best < 0 || gain(c) > gain(parts[best])) {
				best = i
			}
		}
		if best < 0 {
			return
		}
		s := f.part(best)
		f.adopt(s)
		after := f.tallyParts()
		for i, c := range parts {
			if c.slow != parts[best].slow || after[i].slow > 0 || !suspicious(c) {
				continue
			}
			other := f.part(i)
			same := func(t *Suspect) bool {
				return t.Shape == other.Shape && t.Lane/2 == other.Lane/2 && t.Switch == other.Switch
			}
			if !same(s) && !slices.ContainsFunc(s.Alike, same) {
				s.Alike = append(s.Alike, other)
			}
		}
		parts = after
	}
}

func suspicious(c count) bool { return c.slow >= 4 && c.share() >= 0.85 }
func gain(c count) int32      { return c.slow - 4*(c.n-c.slow) }

// parts counts the cables, then the lanes, then the switches, which are numbered
// in that order: the one in which equals are preferred.
func (f *field) parts() int { return 3*len(f.Router.Lanes)/2 + len(f.Router.Map.Switches) }

// eachPart visits each live cell once for each part on its route.
func (f *field) eachPart(visit func(part int, e *edge)) {
	lanes, cables := f.Router.Lanes, len(f.Router.Lanes)/2
	last := make([]*edge, f.parts())
	for e := range f.live {
		f.lanes, _ = f.route(f.lanes[:0], f.endOf[e.from], f.endOf[e.to])
		for _, lane := range f.lanes {
			parts := []int{int(lane) / 2, cables + int(lane), 3*cables + lanes[lane].To}
			if f.Layout.Level(lanes[lane].To) == 0 {
				parts = parts[:2]
			}
			for _, part := range parts {
				if last[part] != e {
					last[part] = e
					visit(part, e)
				}
			}
		}
	}
}

// tallyParts counts the live cells through each part that is no suspect yet.
func (f *field) tallyParts() []count {
	parts := make([]count, f.parts())
	f.eachPart(func(part int, e *edge) { parts[part].add(f.norms.isSlow(e)) })
	for i, c := range parts {
		if c.slow > 0 && f.taken(i) {
			parts[i] = count{}
		}
	}
	return parts
}

// oneCableExplains says whether a group's way up is fine for the cells that avoid one of its cables.
func (f *field) oneCableExplains(s *Suspect, outer count, parts []count) bool {
	switches := f.Layout.Groups[s.Groups[0]].Switches
	for id, lane := range f.Router.Lanes {
		if f.Layout.Level(lane.To) <= f.Layout.Level(lane.From) || !slices.Contains(switches, lane.From) {
			continue
		}
		if rest := outer.minus(parts[id/2]); suspicious(parts[id/2]) && rest.n >= 2 && rest.share() < 0.3 {
			return true
		}
	}
	return false
}

func (f *field) taken(part int) bool {
	s := f.part(part)
	if s.Shape == ASwitch {
		return f.bySwitch[int32(s.Switch)] != nil
	}
	return f.byLane[s.Lane] != nil && (s.Side != Both || f.byLane[s.Lane^1] != nil)
}

func (f *field) part(i int) *Suspect {
	switch cables := len(f.Router.Lanes) / 2; {
	case i < cables:
		return &Suspect{Shape: ACable, Lane: int32(2 * i)}
	case i < 3*cables:
		return &Suspect{Shape: ACable, Lane: int32(i - cables), Side: Out}
	default:
		return &Suspect{Shape: ASwitch, Switch: i - 3*cables}
	}
}

// fitsRoutesPoorly says whether slow cells are left that right routes would have explained.
func (f *field) fitsRoutesPoorly() bool {
	oneWay, nearby := 0, 0
	touched := map[int]bool{}
	for _, s := range f.suspects {
		switch {
		case s.Status < Unclear:
		case s.Partial && s.Status > Unclear || s.Shape == AScatter && s.Status == Confirmed:
			return true
		case s.Shape == ACable:
			lane := f.Router.Lanes[s.Lane]
			if s.Side != Both {
				oneWay++
			}
			// A few retests fit wrong tables more easily than a whole sweep does.
			if f.loaded && (touched[lane.From] || touched[lane.To]) {
				return true
			}
			touched[lane.From], touched[lane.To] = true, true
		}
	}
	for _, s := range f.candidates {
		atCable := func(end int32) bool {
			adapter := f.Layout.Adapter[end]
			return adapter >= 0 && touched[f.Map.Adapters[adapter].Switch]
		}
		// A lone cell is slow too often to count without retests.
		if (s.Status > Unclear || s.Status == Unclear && !f.oneWay && !f.loaded) && s.sample[0].class != sameLeaf && slices.ContainsFunc(s.Ends, atCable) {
			nearby++
		}
	}
	return oneWay > maxOneWayCables || nearby >= 2 && 2*nearby > len(f.candidates) || f.loaded && nearby > 0
}
