package model

import "math"

// findOutrunning notes a flow that casts doubt on the norm, though too few hosts reach its time to set one.
// It is of a host that beats the norm with two partners, by more than neighbours do, or of a single pair
// whose bandwidth is beyond any luck.
func (s *Study) findOutrunning() {
	norm := s.Nearest()
	beyondLuck := max(math.Log(s.farthestFactor()), s.outlierCutoff())
	beyondNeighbours := beyondLuck
	if s.bulk() {
		beyondNeighbours = math.Log(neighbourFactor) + s.outlierCutoff()
	}
	pairs := map[int32]int32{} // by end: the last in which it was ahead
	for i := range s.flows {
		f := &s.flows[i]
		if !f.measured() {
			continue
		}
		lead := math.Log(max(norm.Time-norm.Slack, 0) / f.best().mean)
		if !(lead > min(beyondNeighbours, beyondLuck)) {
			continue
		}
		doubts := s.bulk() && lead > beyondLuck
		for _, end := range s.members(f) {
			other, known := pairs[end]
			doubts = doubts || known && other != s.pairOf(f)
			pairs[end] = s.pairOf(f)
		}
		if doubts {
			s.Outrunning = &Outlier{From: int(f.from), To: int(f.to), Measured: f.best().mean, Expected: norm.Time}
			return
		}
	}
}

// findLasting notes the slow retests that no fast one followed, if they are of several flows.
// However fast those were before, nothing shows that what slowed them has passed.
func (s *Study) findLasting() {
	lastFast, cutoff := int32(-1), s.outlierCutoff()
	for _, i := range s.retested {
		f := &s.flows[i]
		for _, m := range f.retests {
			if f.excess(&m) <= cutoff {
				lastFast = max(lastFast, m.turn)
			}
		}
	}
	var lasting []Outlier
	for _, i := range s.retested {
		f := &s.flows[i]
		last, wasFast := &f.retests[len(f.retests)-1], f.excess(f.best()) <= cutoff
		if last.turn > lastFast && wasFast && !f.blamed {
			lasting = append(lasting,
				Outlier{From: int(f.from), To: int(f.to), Measured: last.figure(), Expected: f.expected()})
		}
	}
	if len(lasting) >= confirmations {
		s.Lasting = lasting
	}
}
