package laws

import (
	"errors"
	"maps"
	"math"
	"slices"
	"testing"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/plain"
)

// excuses add something to a faulty result.
var excuses = map[string]func(*subject, *diagnose.Result){
	"itself as the baseline": func(s *subject, _ *diagnose.Result) { s.baseline = s.clone().run },
	"a baseline in which the culprits were worse": func(s *subject, r *diagnose.Result) {
		worse := s.clone()
		for _, part := range s.culprits(r) {
			worse.slow(part, func() float64 { return 2 })
		}
		worse.cells.Fill(worse.run)
		s.baseline = worse.run
	},
	"a sound sweep of the same size": func(s *subject, _ *diagnose.Result) { s.addSoundSweep(1) },
	"a sound sweep of a larger size": func(s *subject, _ *diagnose.Result) { s.addSoundSweep(1 << 12) },
	"the slow hosts' ports at 1X":    func(s *subject, r *diagnose.Result) { s.trainDown(r, "1X HDR", 4) },
	"the slow hosts' ports at 2X":    func(s *subject, r *diagnose.Result) { s.trainDown(r, "2X HDR", 2) },
}

// A baseline, a further sweep or a port's present rate never turns faulty into healthy.
func TestLaw2NothingExcusesAFault(t *testing.T) {
	overAll(t, func(s *subject) {
		before := s.check()
		if before.Verdict != diagnose.Faulty {
			s.Skip("it is not faulty")
		}
		for _, name := range slices.Sorted(maps.Keys(excuses)) {
			excused := s.clone()
			excuses[name](excused, before)
			after, err := excused.judge()
			if excused.baseline != nil && errors.Is(err, diagnose.ErrOptions) {
				continue // a run without times cannot be a baseline
			}
			must(s.T, err)
			if after.Verdict == diagnose.Healthy {
				s.Errorf("before:\n%swith %s:\n%s", s.text(before), name, excused.text(after))
			}
		}
	})
}

// addSoundSweep repeats the first sweep with messages so many times larger. Every cell has a good pair's time.
func (s *subject) addSoundSweep(larger int64) {
	if len(s.cells) == 0 || math.IsNaN(s.quantile(0, goodShare)) {
		return
	}
	// Time grows more slowly than size.
	seconds := s.quantile(0, goodShare) * math.Sqrt(float64(larger))
	twin := s.clone()
	sweep, rows := twin.run.Sweeps[0], twin.cells[0]
	sweep.MessageBytes *= larger
	sweep.Retests, sweep.Probes = nil, nil
	for _, row := range rows {
		for i, c := range row {
			row[i] = results.Cell{To: c.To, Pass: c.Pass, Step: c.Step, Label: c.Label, Status: results.OK,
				Samples: int32(max(1, sweep.Messages)), Mean: seconds, Min: seconds, Max: seconds}
		}
	}
	s.run.Sweeps = append(s.run.Sweeps, sweep)
	s.cells = append(s.cells, rows)
}

// trainDown gives all ports a nominal rate, and those of accused hosts one that is so many times lower.
func (s *subject) trainDown(r *diagnose.Result, link string, lower float64) {
	const fullLink, fullRate = "4X HDR", 25e9
	accused := plain.Accused(r.Findings)
	for i := range s.run.Sweeps {
		devices := make([]results.Device, len(s.run.Ranks))
		copy(devices, s.run.Sweeps[i].Devices)
		for rank := range devices {
			d := &devices[rank]
			d.Link, d.Rate = fullLink, fullRate
			if slices.Contains(accused, plain.NewPart(diagnose.KindHost, s.run.Ranks[rank].Host)) {
				d.Link, d.Rate = link, fullRate/lower
			}
		}
		s.run.Sweeps[i].Devices = devices
	}
}
