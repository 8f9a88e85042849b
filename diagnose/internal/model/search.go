package model

import (
	"cmp"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// symptom is something that faulty parts do to the flows that cross them.
type symptom interface {
	// likelihood returns how likely a flow's data are, and its retests by themselves, if its
	// ways out and back have the symptom at these levels. Both are relative to a perfect fit.
	likelihood(f *flow, out, back float64) (all, alone float64)

	// combine returns the level of a way that crosses two faults.
	combine(a, b float64) float64

	// propose returns the faults of a part that are worth trying beside those that a search holds.
	propose(s *search, part int32) []fault

	// describe fills in a culprit's figures and status from the flows that it explains.
	// The search lacks its fault meanwhile.
	describe(s *search, c *Culprit)
}

// fault is a hypothesis about one part.
type fault struct {
	part       int32
	side       Side
	level      float64 // in the symptom's unit
	share      float64 // of the ways through the part that it is on
	logPenalty float64 // the logarithm of the prior of a fitted share or onset; 0 for none
	score      float64 // the logarithm of its posterior odds, given the other faults

	// Of a slow part, once it is described.
	size    float64 // the logarithm of the factor by which it is slow
	matters bool    // it passes the threshold, and is no mere distance
}

// search holds the faults that explain one symptom best.
type search struct {
	*Study
	symptom
	faults  []*fault     // by part
	fits    [][2]float64 // by flow: the logarithms of its likelihoods under those
	count   int          // of the faults
	ports   int          // how many of them are a port's
	partial int          // and how many lie on some paths only

	plainOnly bool // no pair, bundle or qualified fault is tried
}

// newSearch returns one that holds no fault.
func (s *Study) newSearch(of symptom) *search {
	return &search{Study: s, symptom: of, faults: make([]*fault, len(s.parts))}
}

// search adds the fault that improves the penalised likelihood most while there is one,
// and then lets each be dropped or replaced, until nothing changes.
func (s *Study) search(of symptom) *search {
	const maxCycles = 4
	x := s.newSearch(of)
	x.fits = make([][2]float64, len(s.flows))
	for i := range s.flows {
		x.fits[i] = x.fit(&s.flows[i])
	}
	// Partial faults would swallow many plain ones, and narrow ones would split them, so the plain ones go first.
	x.plainOnly = true
	x.grow(x.additions())
	if s.isFirstRound() {
		return x // the slowest cells are retested in any case, and tell much
	}
	x.revise()
	x.plainOnly = false
	for range maxCycles {
		x.grow(x.additions())
		if !x.revise() {
			break
		}
	}
	return x
}

// grow adds those candidates that are still needed, the best first, and returns them. Adding one
// seldom raises the score of another, so only the candidate at the top is scored again.
func (s *search) grow(candidates []*fault) (added []*fault) {
	// Each of many slow hosts takes a little from all the others, which need not be scored again for that.
	const nearlyBest = 0.9
	var queue []*fault // the best last
	enqueue := func(f *fault) {
		at, _ := slices.BinarySearchFunc(queue, f, func(p, q *fault) int { return cmp.Compare(p.score, q.score) })
		queue = slices.Insert(queue, at, f)
	}
	for _, f := range candidates {
		if f != nil {
			enqueue(f)
		}
	}
	for len(queue) > 0 {
		old := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		f := s.bestFault(old.part, 0, 0)
		switch {
		case f == nil:
		case len(queue) > 0 && f.score < nearlyBest*queue[len(queue)-1].score:
			enqueue(f)
		default:
			s.set(f.part, f)
			added = append(added, f)
		}
	}
	return added
}

// additions returns for every part the best fault that improves the penalised likelihood, or nil.
// A large study shares the parts among the cores.
func (s *search) additions() []*fault {
	const flowsPerCore, mostCores = 8192, 16
	cores := min(1+len(s.flows)/flowsPerCore, runtime.GOMAXPROCS(0), mostCores)
	additions := make([]*fault, len(s.parts))
	var next atomic.Int32
	var scoring sync.WaitGroup
	for range cores {
		own := *s
		own.faults = slices.Clone(s.faults) // gain tries a fault out in there
		scoring.Go(func() {
			for part := next.Add(1) - 1; int(part) < len(additions); part = next.Add(1) - 1 {
				additions[part] = own.bestFault(part, 0, 0)
			}
		})
	}
	scoring.Wait()
	return additions
}

// revise takes each fault out, and puts in the best that explains the same flows, if any is still needed.
func (s *search) revise() (changed bool) {
	for _, old := range s.held() {
		flows := s.withdraw(old)
		rivals := s.rivals(old, flows)
		isNeeded := len(rivals) > 0 && rivals[0].score > 0
		if isNeeded && !s.split(old, flows, rivals[0].score) {
			s.set(rivals[0].part, rivals[0])
		}
		changed = changed || s.faults[old.part] == nil
	}
	return changed
}

// split puts ports and cables in the place of a wider part, if together they beat a score.
// That is for plain slowness: with a rate, share or onset of its own for each, they would fit anything.
func (s *search) split(old *fault, flows []int32, toBeat float64) bool {
	isSingle := func(part int32) bool { return s.parts[part].Kind == Port || s.parts[part].Kind == Cable }
	_, isTimed := s.symptom.(slowness)
	if !isTimed || old.logPenalty < 0 || isSingle(old.part) || s.parts[old.part].Kind == Pair {
		return false
	}
	defer func(before bool) { s.plainOnly = before }(s.plainOnly)
	s.plainOnly = true
	var candidates []*fault
	for _, part := range slices.Sorted(maps.Keys(s.crossedBy(flows))) {
		if isSingle(part) {
			candidates = append(candidates, s.bestFault(part, 0, 0))
		}
	}
	added, score := s.grow(candidates), 0.0
	for _, f := range added {
		score += f.score
	}
	if len(added) > 1 && score > toBeat {
		return true
	}
	for _, f := range added {
		s.withdraw(f)
	}
	return false
}

// crossedBy counts the ways of some flows through each part.
func (s *Study) crossedBy(flows []int32) map[int32]int {
	crossed := map[int32]int{}
	for _, i := range flows {
		for _, way := range s.flows[i].ways {
			for _, c := range way {
				crossed[c.part]++
			}
		}
	}
	return crossed
}

// held returns the faults, the widest first.
func (s *search) held() []*fault {
	faults := slices.DeleteFunc(slices.Clone(s.faults), func(f *fault) bool { return f == nil })
	slices.SortStableFunc(faults, func(p, q *fault) int { return len(s.visits[q.part]) - len(s.visits[p.part]) })
	return faults
}

func (s *search) set(part int32, f *fault) {
	s.faults[part] = f
	s.count++
	s.partial += count(f.share < 1)
	s.ports += count(s.parts[part].Kind == Port)
	for _, v := range s.visits[part] {
		s.fits[v.flow] = s.fit(&s.flows[v.flow])
	}
}

// withdraw takes a fault out, and returns the flows that it explained.
func (s *search) withdraw(f *fault) []int32 {
	// A flow counts if the fault made it at least this much more likely, as a logarithm.
	const noticeable = 0.25
	s.faults[f.part] = nil
	s.count--
	s.partial -= count(f.share < 1)
	s.ports -= count(s.parts[f.part].Kind == Port)
	var explained []int32
	for _, v := range s.visits[f.part] {
		with := s.fits[v.flow][0]
		s.fits[v.flow] = s.fit(&s.flows[v.flow])
		if with > s.fits[v.flow][0]+noticeable {
			explained = append(explained, v.flow)
		}
	}
	return explained
}

// rivals returns the best fault of a withdrawn one's part, and of each other that most of its flows cross,
// the best first.
func (s *search) rivals(old *fault, flows []int32) []*fault {
	// No part is tried whose flows outnumber the explained ones so far, unless they are few anyway.
	const outnumbered, few = 64, 512
	var rivals []*fault
	toReach, anyScore := math.Log(nearTie/10), math.Inf(-1)
	if own := s.bestFault(old.part, anyScore, anyScore); own != nil {
		rivals, toReach = append(rivals, own), toReach+max(own.score, 0)
	}
	for part, n := range s.crossedBy(flows) {
		tooWide := len(s.visits[part]) > max(outnumbered*len(flows), few)
		if part == old.part || 2*n < len(flows) || tooWide {
			continue
		}
		if f := s.bestFault(part, toReach, anyScore); f != nil {
			rivals = append(rivals, f)
		}
	}
	slices.SortFunc(rivals, func(p, q *fault) int {
		return cmp.Or(cmp.Compare(q.score, p.score), cmp.Compare(p.part, q.part))
	})
	return rivals
}

// bestFault scores what the symptom proposes for a part that has no fault yet, and returns the best above a floor,
// or nil. It spares itself those that cannot reach a score.
func (s *search) bestFault(part int32, toReach, floor float64) *fault {
	kind := s.parts[part].Kind
	if s.faults[part] != nil || s.plainOnly && (kind == Pair || kind == Bundle) {
		return nil
	}
	if s.Varying && s.isOfLeaves(s.parts[part]) {
		return nil // by chance, some pairs of leaves meet the bad paths of an uplink more often than others
	}
	room := s.room(part)
	if room+s.logPrior(&fault{part: part, side: Both}) < toReach {
		return nil
	}
	var best *fault
	for _, f := range s.propose(s, part) {
		if s.plainOnly && f.logPenalty < 0 || room+s.logPrior(&f) < toReach {
			continue
		}
		all, alone := s.gain(&f, floor-s.logPrior(&f))
		f.score = all + s.logPrior(&f)
		// Whatever the sweep shows, a part is not faulty if its retests speak against that.
		if alone > -1 && f.score > floor && (best == nil || f.score > best.score) {
			best = &f
		}
	}
	return best
}

// room returns the most that any fault of a part could gain, which is a perfect fit of its flows.
func (s *search) room(part int32) float64 {
	room := 0.0
	for _, v := range s.visits[part] {
		room -= s.fits[v.flow][0]
	}
	return room
}

// gain returns by how much a fault raises the logarithm of the likelihood of all data, and of the retests.
// It stops, with less than is needed, once even a perfect fit of the remaining flows would not give that.
func (s *search) gain(f *fault, needed float64) (all, alone float64) {
	left := s.room(f.part)
	s.faults[f.part] = f
	s.count++
	for _, v := range s.visits[f.part] {
		fit := s.fit(&s.flows[v.flow])
		all += fit[0] - s.fits[v.flow][0]
		alone += fit[1] - s.fits[v.flow][1]
		left += s.fits[v.flow][0]
		if all+left < needed {
			all = math.Inf(-1)
			break
		}
	}
	s.faults[f.part] = nil
	s.count--
	return all, alone
}

func (s *search) logPrior(f *fault) float64 {
	kind, ends := s.parts[f.part].Kind, float64(len(s.Ends))
	prior := faultyRuns * priors[kind] / ends
	switch kind {
	case Pair:
		prior = pairPrior
	case Port:
		// Faults come in batches, such as a rack with bad firmware: the more ports are faulty,
		// the likelier is one more.
		prior = (faultyRuns + float64(s.ports*s.ports)/ends) / (ends - float64(s.ports))
		if prior > 1 || s.Ends[s.parts[f.part].A].UnderRate {
			prior = 1
		}
	case Cable:
		if s.underRate[s.Cables[s.parts[f.part].A].Ports] {
			prior = 1 / disturbed
		}
	default:
	}
	if f.side != Both {
		prior *= qualified
	}
	return math.Log(prior) + f.logPenalty
}

// logPriorOfShare is the price of a share that was fitted to so many flows:
// any other might have fitted instead (Occam's factor).
func logPriorOfShare(share float64, flows int) float64 {
	return math.Log(qualified * min(math.Sqrt(2*math.Pi*share*(1-share)/float64(flows)), 1))
}

// logPriorOfOnset is the price of a fault that began in one of the steps, or after them.
func (s *Study) logPriorOfOnset() float64 { return math.Log(qualified / float64(s.lastStep+2)) }

// outcome is a level that a way may have.
type outcome struct{ level, chance float64 }

// maxOutcomes bounds the uncertain faults that count on one way.
const maxOutcomes = 4

// outcomes returns the level of a way under the faults that it crosses for certain, and
// then those under each that it may cross. Two uncertain ones at once are too rare to count.
func (s *search) outcomes(buffer *[maxOutcomes]outcome, way []crossing) []outcome {
	const leastChance = 0.01
	list := buffer[:1]
	list[0] = outcome{chance: 1}
	if s.count == 0 {
		return list
	}
	for _, c := range way {
		f := s.faults[c.part]
		if f == nil || f.side&c.side == 0 {
			continue
		}
		chance := float64(c.chance) * f.share
		switch {
		case chance == 1:
			list[0].level = s.combine(list[0].level, f.level)
		case len(list) < maxOutcomes:
			list = append(list, outcome{f.level, chance})
			list[0].chance = max(list[0].chance-chance, leastChance)
		}
	}
	for i := 1; i < len(list); i++ {
		list[i].level = s.combine(list[0].level, list[i].level)
	}
	return list
}

// levels returns what the faults do to a flow's ways for certain.
func (s *search) levels(f *flow) (out, back float64) {
	var buffers [2][maxOutcomes]outcome
	return s.outcomes(&buffers[0], f.ways[0])[0].level, s.outcomes(&buffers[1], f.ways[1])[0].level
}

// surelyTouches reports whether a flow crosses a fault for certain.
func (s *search) surelyTouches(f *flow) bool {
	out, back := s.levels(f)
	return max(out, back) > 0
}

// worst returns the most that the faults may do to a flow.
func (s *search) worst(f *flow) (worst float64) {
	var buffer [maxOutcomes]outcome
	for _, way := range f.ways {
		for _, o := range s.outcomes(&buffer, way) {
			worst = max(worst, o.level)
		}
	}
	return worst
}

// touches reports whether a flow crosses a fault, or may.
func (s *search) touches(f *flow) bool { return s.worst(f) > 0 }

func (s *search) fit(f *flow) [2]float64 {
	// The fast ones among mere upper bounds would count against a share of paths, and the slow ones not for it.
	if s.Varying && !f.informative() {
		out, back := s.levels(f)
		all, alone := s.likelihood(f, out, back)
		return [2]float64{logOf(all), logOf(alone)}
	}
	var buffers [2][maxOutcomes]outcome
	backs := s.outcomes(&buffers[1], f.ways[1])
	all, alone, total := 0.0, 0.0, 0.0
	for _, out := range s.outcomes(&buffers[0], f.ways[0]) {
		for _, back := range backs {
			p, q := s.likelihood(f, out.level, back.level)
			all += out.chance * back.chance * p
			alone += out.chance * back.chance * q
			total += out.chance * back.chance
		}
	}
	return [2]float64{logOf(all / total), logOf(alone / total)}
}

func logOf(likelihood float64) float64 {
	const impossible = 1e-300
	if likelihood == 1 {
		return 0
	}
	return math.Log(max(likelihood, impossible))
}

// sides returns the sides of a part that flows can tell apart. Most parts are crossed
// in both directions by every flow, unless only one way of a flow counts.
func (s *Study) sides(part int32, oneWay bool) []Side {
	switch s.parts[part].Kind {
	case Cable:
		return []Side{Both, Forward, Reverse}
	case Port, WholeHost, Pair, Uplink, Bundle:
		if oneWay && !s.within {
			return []Side{Both, Forward, Reverse}
		}
	case Core, Switch, Tier, Rail, CrossRail, Fabric:
	}
	return []Side{Both}
}
