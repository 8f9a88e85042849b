package model

import "math"

// findOutrunning notes the fastest of the flows whose bandwidth casts doubt on the norm, though too few hosts
// reach it to set one. That is a pair far beyond luck and nearness, or a host that beats the norm with most partners,
// as the last sound one on its side of a bisection does.
func (s *Study) findOutrunning() {
	if !s.bulk() {
		return
	}
	norm := s.Nearest()
	lead := func(f *flow) float64 { return math.Log(max(norm.Time-norm.Slack, 0) / f.best().mean) }
	ahead := make([]int, len(s.Ends)) // by end: its flows that beat the norm
	for i := range s.flows {
		if f := &s.flows[i]; f.measured() && !f.extreme && lead(f) > s.cutoff {
			ahead[s.endOf[f.from]]++
			ahead[s.endOf[f.to]]++
		}
	}
	isAhead := func(rank int32) bool {
		end := s.endOf[rank]
		return ahead[end] >= confirmations && 2*ahead[end] > s.Stats[end].Flows
	}
	beyondLuck, most := max(math.Log(FarthestFactor)-s.Noise, s.outlierCutoff()), 0.0
	for i := range s.flows {
		f := &s.flows[i]
		if f.measured() && lead(f) > most && (lead(f) > beyondLuck || isAhead(f.from) || isAhead(f.to)) {
			most = lead(f)
			s.Outrunning = &Outlier{From: int(f.from), To: int(f.to), Measured: f.best().mean, Expected: norm.Time}
		}
	}
}
