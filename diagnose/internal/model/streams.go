package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/internal/base/stats"
	"linktest/results"
)

// Hops and fibre delay each message of a ping-pong, and only the first of a stream. So
// one-way retests tell a slow link from a long one, and a sending fault from a receiving one.

// streamed is how many messages of a stream pay for one round trip.
const streamed = 8

// fitStreams finds the time of a message in a stream between hosts whose ping-pong takes about so long.
func (s *Study) fitStreams(fastest float64) {
	s.streamBase = fastest
	var times []float64
	for _, i := range s.streamed {
		f := &s.flows[i]
		if !f.measured() || f.best().time > fastest*math.Exp(s.cutoff*2/3) {
			continue
		}
		s.streamControls++
		for _, m := range slices.Concat(f.streams[:]...) {
			times = append(times, math.Log(m.time))
		}
	}
	if len(times) > 0 {
		// A stream is never slower than a ping-pong, unless it was disturbed.
		s.streamTime = min(math.Exp(stats.Quantile(times, 0.25)), fastest*s.streamScale()*math.Exp(s.Noise))
	}
}

// streamScale turns a time of the sweep into that of a stream. Where both send at once, a message counts half.
func (s *Study) streamScale() float64 {
	return float64(1 + count(s.sweep.Kernel == results.Bidirectional))
}

// streamTest is what the one-way retests of some flows show.
type streamTest struct {
	fastest [2]float64 // by direction; 0 if there is none
	slow    [2]int     // by direction: how many were slow, or -1 once one was not
}

// testStreams sums up the one-way retests of some flows, in the directions of a part, or as they are if that is -1.
// A stream is slow if it takes half of the extra seconds that a ping-pong does. One of large messages is slow from the
// cutoff on too, since the rest of those seconds may be distance, but is allowed its share of a longer round trip.
// If that share takes it beyond the half, it shows nothing.
func (s *Study) testStreams(flows []int32, part int32, measured, expected float64) streamTest {
	var t streamTest
	half := (measured - expected) / 2
	allowed := half
	if s.bulk() {
		allowed = min(half, s.streamBase*math.Expm1(s.cutoff)) + max(measured-s.streamBase, 0)/streamed
	}
	for _, i := range flows {
		f := &s.flows[i]
		for way, streams := range f.streams {
			d, crosses := f.direction(way, part)
			if !crosses {
				continue
			}
			for _, m := range streams {
				if t.fastest[d] == 0 || m.time < t.fastest[d] {
					t.fastest[d] = m.time
				}
				added := (m.time-m.slack-s.streamTime)/s.streamScale() - f.older
				switch {
				case s.streamControls == 0:
				case added < min(half, allowed):
					t.slow[d] = -1
				case added >= allowed && t.slow[d] >= 0:
					t.slow[d]++
				}
			}
		}
	}
	return t
}

// direction returns in which direction a way of a flow crosses a part. For a part that has none, it is the way itself.
func (f *flow) direction(way int, part int32) (d int, crosses bool) {
	i := slices.IndexFunc(f.ways[way], func(c crossing) bool { return c.part == part })
	switch {
	case part < 0 || i >= 0 && f.ways[way][i].side == Both:
		return way, true
	case i < 0:
		return 0, false
	}
	return count(f.ways[way][i].side == Reverse), true
}

// isSlow reports whether in some direction so many streams were slow, and none fast.
func (t streamTest) isSlow(needed int) bool { return max(t.slow[0], t.slow[1]) >= needed }

// isFast reports whether some streams were fast, and no direction has only slow ones.
func (t streamTest) isFast() bool {
	return min(t.slow[0], t.slow[1]) < 0 && max(t.slow[0], t.slow[1]) <= 0
}

// slowSide returns the one direction in which streams show a culprit, or Both. One stream each way is noisy,
// so they must differ by half of what the culprit adds, and the faster must be nearer to a sound time than to a slow one.
func (s *Study) slowSide(c *Culprit) Side {
	half := s.streamScale() * (c.Measured - c.Expected) / 2
	halfway := s.streamScale()*c.Expected + half
	faster, slower := min(c.Sending, c.Receiving), max(c.Sending, c.Receiving)
	switch {
	case faster == 0 || faster > halfway || slower-faster <= max(s.Threshold*faster, half):
		return Both
	case c.Sending > c.Receiving:
		return Forward
	}
	return Reverse
}

// toStream returns the flows whose streams test a culprit, and the part that gives their directions.
// Of a fault on some paths only, it is one flow, which may cross it on either way. Its flows need not have
// one cause, so one whose streams were slow goes first.
func (c *Culprit) toStream(s *Study) (flows []int32, part int32) {
	if c.Share == 1 {
		return c.flows, c.fault.part
	}
	slowStreams := func(i int32) int {
		t := s.testStreams([]int32{i}, -1, c.Measured, c.Expected)
		return max(t.slow[0], t.slow[1], 0)
	}
	slowest := slices.MaxFunc(c.flows, func(a, b int32) int {
		p, q := &s.flows[a], &s.flows[b]
		return cmp.Or(slowStreams(a)-slowStreams(b), len(p.retests)-len(q.retests), cmp.Compare(p.best().time, q.best().time))
	})
	return []int32{slowest}, -1
}

// stream plans one-way retests of some flows, in each direction of a part that has none yet. To
// be sure, a direction that was slow gets as many as rule a disturbance out.
func (p *planner) stream(flows []int32, part int32, so streamTest, sure bool) {
	if p.sweep.Kernel.Streams() || so.isSlow(p.needed(1)) {
		return
	}
	for d := range directions {
		missing := count(so.fastest[d] == 0)
		var test *series
		if sure && so.slow[d] > 0 {
			missing, test = p.needed(1)-so.slow[d], &series{}
		}
		for range missing {
			cost := func(f *flow) float64 {
				_, found := f.wayIn(d, part)
				return 1000*float64(count(!found)) + float64(len(f.streams[0])+len(f.streams[1]))
			}
			i := p.pick(p.slow, flows, cost)
			if i < 0 || p.full() {
				return
			}
			way, found := p.flows[i].wayIn(d, part)
			if found {
				p.addStream(i, way, test)
			}
		}
	}
}

// wayIn returns the way of a flow that crosses a part in a direction.
func (f *flow) wayIn(d int, part int32) (way int, found bool) {
	for way := range f.ways {
		if own, crosses := f.direction(way, part); crosses && own == d {
			return way, true
		}
	}
	return 0, false
}

func (p *planner) addStream(i int32, way int, in *series) {
	oneWay := func(i int32, way int) results.Retest {
		f := &p.flows[i]
		ranks := [2]int32{f.from, f.to}
		cell := results.Cell{To: ranks[1-way], Label: f.label}
		return results.Retest{From: int(ranks[way]), Purpose: results.OneWay, First: math.NaN(), Cell: cell}
	}
	p.schedule(oneWay(i, way), in)
	// Streams are compared with those of the best flows.
	for ; p.streamControls < 2; p.streamControls++ {
		best := slices.DeleteFunc(slices.Clone(p.Nearest().flows), func(i int32) bool {
			f := &p.flows[i]
			return !p.isControl(i) || len(f.streams[0]) > 0 || p.chosen[i]
		})
		if len(best) > 0 {
			p.schedule(oneWay(best[0], 0), nil)
			p.chosen[best[0]] = true
		}
	}
}

// checkNorms tests the fastest flows of each distance whose time may be that of a fault or of collisions.
func (p *planner) checkNorms() {
	for _, class := range p.Classes {
		collided := p.Congestion.Widespread() && !p.within
		if !class.toStream && !collided {
			continue
		}
		flows := slices.DeleteFunc(slices.Clone(class.flows), func(i int32) bool {
			return !p.flows[i].measured() || !p.usable(i) || p.flows[i].older > 0
		})
		slices.SortStableFunc(flows, func(a, b int32) int {
			f, g := &p.flows[a], &p.flows[b]
			return cmp.Or(len(g.streams[0])-len(f.streams[0]), cmp.Compare(f.best().time, g.best().time))
		})
		// The slowest flows were retested first, and may all cross one fault. These are their controls.
		controls := slices.DeleteFunc(slices.Clone(flows), func(i int32) bool { return p.flows[i].sweep.time == 0 })
		slices.SortStableFunc(controls, p.bySweepTime)
		for _, i := range controls[:min(len(controls), 1+(confirmations-1)*count(collided))] {
			if len(p.flows[i].retests) == 0 {
				p.add(i)
			}
		}
		// Both ways of one flow are needed, since a fault may lie on either.
		if class.toStream {
			p.stream(flows[:min(len(flows), 1)], -1, class.streams, true)
		}
	}
}
