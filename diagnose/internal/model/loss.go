package model

import (
	"math"
	"slices"

	"linktest/results"
)

// loss is the symptom of losing packets. Its level is their share. Only retests count,
// since flows that collide lose packets too.
type loss struct {
	*Study
	background float64
}

func (l *loss) setBackground(rate float64) {
	l.background = min(max(rate, lossThreshold/100), lossThreshold)
}

func (*loss) combine(a, b float64) float64 { return a + b }

// markQueued notes the ways that feed a slower link. There, loss is how the sender learns the rate.
func (s *Study) markQueued() {
	for i := range s.flows {
		slower := s.flows[i].older > 0
		s.flows[i].queued = [2]bool{slower, slower}
	}
	for _, c := range s.Slow {
		if !c.Steady {
			continue
		}
		isCulprit := func(x crossing) bool { return x.part == c.fault.part && x.side&c.Side != 0 }
		for _, i := range c.flows {
			f := &s.flows[i]
			for way, crossings := range f.ways {
				f.queued[way] = f.queued[way] || slices.ContainsFunc(crossings, isCulprit)
			}
		}
	}
}

// packets returns what a retest sent on its flow's ways out and back, but for those whose losses say nothing.
func (s *Study) packets(f *flow, m *measurement) [2]results.Packets {
	r := &s.sweep.Retests[m.retest]
	ways := [2]results.Packets{r.Out, r.Back}
	if int32(r.From) != f.from {
		slices.Reverse(ways[:])
	}
	for way, queued := range f.queued {
		if queued {
			ways[way] = results.Packets{}
		}
	}
	return ways
}

func (l *loss) events(f *flow) (events, trials float64) {
	for i := range f.retests {
		for _, p := range l.packets(f, &f.retests[i]) {
			events, trials = events+float64(p.Resent), trials+float64(p.Sent)
		}
	}
	return events, trials
}

func (l *loss) likelihood(f *flow, out, back float64) (all, alone float64) {
	all = 1
	for i := range f.retests {
		for way, p := range l.packets(f, &f.retests[i]) {
			if p.Sent <= 0 {
				continue
			}
			resent, expected := float64(p.Resent), float64(p.Sent)*(l.background+[2]float64{out, back}[way])
			// As with times, any one retest may have been disturbed.
			all *= max(countLikelihood(resent, expected), l.alone.share(1)/10*float64(count(resent > expected)))
		}
	}
	return all, all
}

func (l *loss) propose(s *search, part int32) []fault {
	var faults []fault
	for _, side := range s.sides(part, true) {
		var all, lossy results.Packets
		for _, v := range s.visits[part] {
			f := &s.flows[v.flow]
			for i := range f.retests {
				for way, p := range s.packets(f, &f.retests[i]) {
					if v.sure&side&[2]Side{wayOut, wayBack}[way] == 0 {
						continue
					}
					all.Sent, all.Resent = all.Sent+p.Sent, all.Resent+p.Resent
					lossy.Sent += p.Sent * int64(count(p.Resent > 0))
				}
			}
		}
		if all.Resent <= 0 || lossy.Sent <= 0 {
			continue
		}
		faults = append(faults, fault{part: part, side: side, level: float64(all.Resent) / float64(all.Sent), share: 1})
		if s.mayBePartial(s.parts[part]) && lossy.Sent < all.Sent {
			share := float64(lossy.Sent) / float64(all.Sent)
			faults = append(faults, fault{part: part, side: side, level: float64(all.Resent) / float64(lossy.Sent),
				share: share, logPenalty: math.Log(qualified * qualified)})
		}
	}
	return faults
}

func (s *Study) losesPackets(f *flow, m *measurement) bool {
	p := s.packets(f, m)
	return float64(p[0].Resent+p[1].Resent) > lossThreshold/2*float64(p[0].Sent+p[1].Sent)
}

func (l *loss) describe(s *search, c *Culprit) {
	c.Rate = c.fault.level
	if c.Rate >= lossThreshold {
		c.holdToRetests(s, s.losesPackets)
	}
}
