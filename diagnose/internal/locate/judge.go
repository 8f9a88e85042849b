package locate

import (
	"cmp"
	"math"
	"slices"

	"linktest/results"
)

const (
	// manyPairs that are slow alone are no longer faults of their own.
	manyPairs = 7
	// bulkBytes is a message size at which a further hop adds next to nothing.
	bulkBytes = 64 << 10
)

// retested is a retest through a suspect.
type retested struct {
	retest
	excess  float64 // over good pairs alone
	control float64 // logarithm of their time
}

// judge gives every suspect its status.
func (f *field) judge() {
	f.shareOutRetests()
	var rest [classes]count
	for e := range f.live {
		rest[e.class].add(f.norms.isSlow(e))
	}
	for _, s := range slices.Concat(f.suspects, f.candidates) {
		for _, c := range s.sample {
			s.Background += rest[c.class].share() / float64(len(s.sample))
		}
		if s.Status != Minor {
			if !s.Quiet {
				s.Status = f.status(s)
			}
			if f.loaded && !s.Quiet && s.Status == Confirmed {
				// Its time in the sweep holds collisions too.
				s.Level = math.Log(s.Retested / s.Control)
			}
			s.Alone = s.Shape == AnEnd && s.nearCells == 0 && len(f.Layout.Groups) > 1 && f.Layout.Map != nil && f.aloneOnLeaf(s.Ends[0])
			s.Tier = f.mayBeTier(s)
			f.noteOneWay(s)
		}
	}
	f.judgePairs()
}

// passed returns the suspects and candidates that a retest passes.
func (f *field) passed(t *retest) []*Suspect {
	found := slices.DeleteFunc(f.covering(nil, t.from, t.to, &f.lanes), func(s *Suspect) bool { return s.Status == Minor })
	p, q := f.endOf[t.from], f.endOf[t.to]
	for _, s := range f.candidates {
		if s.Side != In && s.Ends[0] == p && s.Ends[1] == q || s.Side != Out && s.Ends[0] == q && s.Ends[1] == p {
			found = append(found, s)
		}
	}
	return found
}

// quietShift returns, by class, how far good pairs measured alone lie from the norm, since a quiet fabric is faster.
func (f *field) quietShift(retests []retest) (shift [classes]float64) {
	var controls [classes][]float64
	var pooled, times []float64
	for i := range retests {
		t := &retests[i]
		if t.purpose == results.Reference && (f.Shared || !(t.first > f.norms[t.class].cut)) && len(f.passed(t)) == 0 {
			controls[t.class], pooled = append(controls[t.class], f.norms.excess(&t.edge)), append(pooled, f.norms.excess(&t.edge))
			times = append(times, float64(t.x))
		}
	}
	for class, own := range controls {
		if len(own) >= 2 {
			shift[class] = Median(own)
		} else if len(pooled) >= 2 {
			// Another class may have had more load, so its gain counts only down to its own time.
			shift[class] = max(Median(pooled), min(0, Median(times)-f.norms[class].base))
		}
	}
	return shift
}

// quietBar is the excess that counts in a retest by itself. The steadiest class shows the scatter without load.
func (f *field) quietBar() float64 {
	limit := math.Inf(1)
	for _, n := range f.norms[sameLeaf:] {
		if n.cells > 0 {
			limit = min(limit, n.pairBar())
		}
	}
	return limit
}

// shareOutRetests hands each retest to the one suspect that it passes.
func (f *field) shareOutRetests() {
	all := f.retests()
	shift := f.quietShift(all)
	for _, t := range all {
		found := f.passed(&t)
		// What is slow in part is tried on the part that was slow.
		if len(found) != 1 || found[0].Partial && found[0].Shape != AnEnd && !(t.first > f.norms[t.class].cut) {
			continue
		}
		s, excess := found[0], f.norms.excess(&t.edge)
		if s.Shape == APair {
			excess = f.pairExcess(&t.edge)
		}
		s.verdicts = append(s.verdicts, retested{t, excess - shift[t.class], f.norms[t.class].base + shift[t.class]})
	}
}

func (f *field) status(s *Suspect) Status {
	var excesses, times, controls []float64
	var slow count
	var partners variety
	for _, t := range s.verdicts {
		excesses, times, controls = append(excesses, t.excess), append(times, float64(t.x)), append(controls, t.control)
		slow.add(t.excess > 0.7*s.bar())
		partners.see(f.HostOf[t.from] ^ f.HostOf[t.to])
		if t.class == sameLeaf {
			s.nearCells++
		}
	}
	s.Retests, s.Retested, s.Control = len(s.verdicts), math.Exp(Median(times)), math.Exp(Median(controls))
	holds := Median(excesses) > 0.85*s.bar()
	switch {
	case slow.n > 0 && 2*slow.slow < slow.n, slow.n > 1 && !holds, f.Shared && s.Shape == APair && slow.slow < slow.n:
		return Cleared
	case s.Shape == APair:
		// Of thousands of pairs, one is slow by chance in the sweep and in a retest.
		agrees := f.pairs <= 3 && s.Side == Both && math.Abs(Median(excesses)-s.Level) < s.Level/4
		if holds && slow.share() >= pure && (slow.n >= 2 || agrees) {
			return Confirmed
		}
	case holds && slow.share() >= 0.6 && (partners.several || slow.n >= 2 && f.clearInSweep(s) != Unclear):
		return Confirmed
	}
	return f.clearInSweep(s)
}

// aloneOnLeaf says whether an end's leaf has no other host of the run.
func (f *field) aloneOnLeaf(end int32) bool {
	leaf := f.Layout.Levels[0][end]
	return leaf >= 0 && !slices.ContainsFunc(f.Layout.Groups[leaf].Ends, func(e int32) bool { return f.Ends[e].Host != f.Ends[end].Host })
}

// clearInSweep holds a suspect against the rate at which other cells are slow.
func (f *field) clearInSweep(s *Suspect) Status {
	pairs := float64(s.Cells) / 2
	if f.oneWay && s.Side != Both {
		pairs *= 2
	}
	chance := surprise(pairs*float64(s.Slow)/float64(s.Cells), pairs, s.Background)
	crowded := f.loaded || s.Background > loadedShare && !f.Run.Settings.Serial
	switch {
	case s.Shape == APair:
		if s.passes >= 3 && f.pairs <= 3 && !f.Shared && float64(s.Slow) >= 0.9*float64(s.Cells) {
			return Clear
		}
	case s.Partial:
		if !crowded {
			return Clear
		}
	case chance < math.Log(float64(len(f.Ends))) && s.Level < 3*s.bar() && !f.loaded:
		return Minor
	case f.canCollide() && f.sharedWay(s):
		// Busy and broken look the same here.
	case pairs >= 3 && significant(chance, len(f.Ends)) && (!crowded || s.Shape == AnEnd && f.trustsSweep(s)) && !f.overbooked(s):
		return Clear
	}
	return Unclear
}

// overbooked says whether more ranks share a suspect end than most others, which slows it under load.
func (f *field) overbooked(s *Suspect) bool {
	return s.Shape == AnEnd && !f.Run.Settings.Serial && 2*len(f.Ends[s.Ends[0]].Ranks)*len(f.Ends) > 3*len(f.endOf)
}

// mayBeTier says whether a slow way up could be one more healthy tier. Without a topology that is
// so, unless it is very slow, or large messages show it beside other groups that are fine.
func (f *field) mayBeTier(s *Suspect) bool {
	if s.Shape != AnUplink || f.Layout.Map != nil || s.Partial || s.Level > math.Log(tierFactor) {
		return false
	}
	return f.sweep.MessageBytes < bulkBytes || len(f.children(f.Layout.Groups[s.Groups[0]].Parent)) < 3
}

// noteOneWay takes the one-way retests of an end or a pair.
func (f *field) noteOneWay(s *Suspect) {
	if s.Shape != AnEnd && s.Shape != APair {
		return
	}
	for i := range f.sweep.Retests {
		t := &f.sweep.Retests[i]
		if t.Purpose != results.OneWay || !IsCell(t, len(f.HostOf)) || !timed(&t.Cell) {
			continue
		}
		p, q := f.endOf[t.From], f.endOf[t.Cell.To]
		switch {
		case s.Shape == APair && (!slices.Contains(s.Ends, p) || !slices.Contains(s.Ends, q)):
		case p == s.Ends[0]:
			s.Sending = f.time(&t.Cell)
		case q == s.Ends[0]:
			s.Receiving = f.time(&t.Cell)
		}
	}
}

// OneSided returns the side on which one-way retests were clearly slower, or else Side.
func (s *Suspect) OneSided() Side {
	switch ratio := math.Log(s.Sending / s.Receiving); {
	case s.Sending == 0 || s.Receiving == 0 || math.Abs(ratio) < max(s.bar(), s.Level/2):
		return s.Side
	case ratio > 0:
		return Out
	}
	return In
}

// judgePairs makes suspects of the candidates: a few by themselves, many as one.
func (f *field) judgePairs() {
	var slow, cleared, open []*Suspect
	for _, s := range f.candidates {
		switch {
		case s.Status == Cleared:
			cleared = append(cleared, s)
		case s.Status > Unclear || s.Retests > 0:
			slow = append(slow, s)
		default:
			open = append(open, s)
		}
	}
	// So are a few, if they are a good part of all pairs.
	if len(slow) >= manyPairs || len(slow) >= 3 && slow[0].Background > 0.1 && slow[0].Status == Confirmed {
		f.suspects = append(f.suspects, f.scatter(slow, Confirmed))
		return
	}
	f.suspects = append(f.suspects, slow...)
	switch {
	case len(cleared) > 0:
		// Those that were not retested are taken to be like those that were.
		f.suspects = append(f.suspects, f.scatter(cleared, Cleared))
	case len(open) == 0 || f.coincident > 0.02 && float64(f.pairs) <= 3+3*f.coincident:
	case len(open) < manyPairs:
		f.suspects = append(f.suspects, open...)
	default:
		f.suspects = append(f.suspects, f.scatter(open, Unclear))
	}
}

// scatter sums up pairs, with the lowest group that holds them all.
func (f *field) scatter(pairs []*Suspect, status Status) *Suspect {
	s := &Suspect{Shape: AScatter, Status: status, Slow: max(f.pairs, len(pairs))}
	typical := slices.SortedFunc(slices.Values(pairs), func(p, q *Suspect) int { return cmp.Compare(p.Level, q.Level) })[len(pairs)/2]
	s.Level, s.Through, s.Normal, s.Retested, s.Control = typical.Level, typical.Through, typical.Normal, typical.Retested, typical.Control
	nearest := uint8(classes)
	for _, p := range pairs {
		s.Retests += p.Retests
		s.Examples = append(s.Examples, p.Examples[0])
		nearest = min(nearest, p.sample[0].class)
	}
	var like count
	for e := range f.live {
		if e.class >= nearest {
			like.add(f.stark(e))
		}
	}
	s.Background = like.share()
	known := f.Layout.Map != nil && len(f.Layout.Groups) > 1
	s.Tier = s.Level < math.Log(tierFactor) && (s.Background > 0.5 || !known && s.Background > 0.3)
	for _, level := range f.Layout.Levels {
		g := level[pairs[0].Ends[0]]
		apart := func(p *Suspect) bool { return level[p.Ends[0]] != g || level[p.Ends[1]] != g }
		if g >= 0 && known && !slices.ContainsFunc(pairs, apart) {
			if s.Groups = []int{int(g)}; nearest == sameLeaf && f.Layout.Groups[g].Level > 0 {
				s.Groups = nil
			}
			break
		}
	}
	return s
}

// refuteHosts marks the ends that retests show to be slow across their leaf's
// uplinks but fine below them, and reports whether there are any.
func (f *field) refuteHosts() bool {
	for _, s := range f.suspects {
		var near, far count
		for _, t := range s.verdicts {
			if slow := t.excess > 0.7*s.bar(); t.class == sameLeaf {
				near.add(slow)
			} else {
				far.add(slow)
			}
		}
		if s.Shape == AnEnd && near.n > 0 && near.slow == 0 && far.share() > 0.5 {
			f.notHost[s.Ends[0]] = true
		}
	}
	return len(f.notHost) > 0
}

// mergeNeighbours replaces slow ends by their common way up, if retests show them
// to be fine with each other. A sampled run without a topology cannot see that.
func (f *field) mergeNeighbours() {
	var first *Suspect
	var together count
	for _, t := range f.retests() {
		p, q := f.byEnd[f.endOf[t.from]], f.byEnd[f.endOf[t.to]]
		if len(p) == 1 && len(q) == 1 && p[0].Status > Unclear && q[0].Status > Unclear && p[0].Side == Both {
			slow := math.Exp(float64(t.x)) > p[0].Through*math.Exp(-p[0].Level/2)
			if p[0].Retests > 0 {
				slow = math.Exp(float64(t.x)) > math.Sqrt(p[0].Retested*p[0].Control)
			}
			if together.add(slow); !slow {
				first = p[0]
			}
		}
	}
	if together.n-together.slow < 2 {
		return
	}
	merged := *first
	merged.Shape, merged.Ends, merged.Tier = AnUplink, nil, first.Level < math.Log(tierFactor)
	f.suspects = append(slices.DeleteFunc(f.suspects, func(s *Suspect) bool {
		like := s.Shape == AnEnd && s.Status >= Unclear && math.Abs(s.Level-merged.Level) < merged.Level/2
		if like {
			merged.Ends = append(merged.Ends, s.Ends[0])
		}
		return like
	}), &merged)
}
