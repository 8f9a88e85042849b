package laws

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/plain"
)

// measurement is a cell or a retest.
type measurement struct {
	*results.Cell
	flow  plain.Flow
	sweep int
	first *float64 // a retest's copy of the time in the sweep; nil for a cell
}

func (s *subject) measurements() []measurement {
	var all []measurement
	for sweep, rows := range s.cells {
		for from, row := range rows {
			for i := range row {
				all = append(all, measurement{&row[i], plain.Flow{From: from, To: int(row[i].To)}, sweep, nil})
			}
		}
		for i := range s.run.Sweeps[sweep].Retests {
			r := &s.run.Sweeps[sweep].Retests[i]
			flow := plain.Flow{From: r.From, To: int(r.Cell.To), OneWay: r.Purpose == results.OneWay}
			all = append(all, measurement{&r.Cell, flow, sweep, &r.First})
		}
	}
	return all
}

func (m measurement) multiply(factor float64) {
	m.Mean *= factor
	m.StdDev *= factor
	m.Min *= factor
	m.Max *= factor
	if m.first != nil {
		*m.first *= factor
	}
}

// crosses says whether a flow goes through a part. Only the hosts and pairs of a file are known.
func (s *subject) crosses(flow plain.Flow, part plain.Part) bool {
	if s.trial != nil {
		return s.trial.Crosses(flow, part)
	}
	from, to := s.run.Ranks[flow.From].Host, s.run.Ranks[flow.To].Host
	if part.Kind == diagnose.KindPair {
		return part == plain.NewPart(diagnose.KindPair, from, to)
	}
	return part.Kind == diagnose.KindHost && (part.Name == from || part.Name == to)
}

// slow multiplies the time of all that crosses a part. The factor is drawn once for each two ranks.
func (s *subject) slow(part plain.Part, draw func() float64) {
	factors := map[[2]int]float64{}
	for _, m := range s.measurements() {
		if !s.crosses(m.flow, part) {
			continue
		}
		pair := [2]int{min(m.flow.From, m.flow.To), max(m.flow.From, m.flow.To)}
		if factors[pair] == 0 {
			factors[pair] = draw()
		}
		m.multiply(factors[pair])
	}
}

// between draws a factor, evenly on a logarithmic scale.
func (s *subject) between(least, most float64) float64 {
	return least * math.Pow(most/least, s.rng.Float64())
}

// goodShare is the quantile of a sweep's times that stands for a good pair.
const goodShare = 0.25

// quantile is that of a sweep's times, or NaN if it has none.
func (s *subject) quantile(sweep int, share float64) float64 {
	var times []float64
	for _, c := range slices.Concat(s.cells[sweep]...) {
		if c.Status == results.OK {
			times = append(times, c.Mean)
		}
	}
	if len(times) == 0 {
		return math.NaN()
	}
	slices.Sort(times)
	return stat.Quantile(share, stat.Empirical, times, nil)
}

// anyHost returns one of a verdict's hosts.
func (s *subject) anyHost(r *diagnose.Result) plain.Part {
	return plain.NewPart(diagnose.KindHost, r.Hosts[s.rng.IntN(len(r.Hosts))].Name)
}

// staysMinority says that most hosts are sound if so many more are slowed. The majority is the norm.
func staysMinority(r *diagnose.Result, more int) bool {
	slow := more
	for _, h := range r.Hosts {
		if h.Verdict == diagnose.Faulty {
			slow++
		}
	}
	return 2*slow < len(r.Hosts)
}

// The factors by which a law makes a host plainly slow. Three times the latency is never distance.
const (
	leastPlainFactor = 3.0
	mostFactor       = 8.0
)

func (s *subject) plainFactor() float64 { return s.between(leastPlainFactor, mostFactor) }
