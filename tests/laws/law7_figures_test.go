package laws

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/plain"
)

// rounding is the share by which a time may change in single precision and through its logarithm.
const rounding = 1e-5

// Every figure that is called measured is a cell, a retest, or a stated summary of them.
func TestLaw7MeasuredIsMeasured(t *testing.T) {
	overAll(t, (*subject).checkFigures)
	t.Run("without noise", func(t *testing.T) {
		overSimulated(t, plain.Scenarios, func(s *plain.Setting) { s.Noise = 0 }, (*subject).checkFigures)
	})
}

func (s *subject) checkFigures() {
	r := s.check()
	for _, f := range r.Findings {
		if wrong := s.wrongFigure(f); wrong != "" {
			s.Errorf("%s: %s\n%s", f.ID, wrong, s.text(r))
		}
	}
}

func (s *subject) wrongFigure(f diagnose.Finding) string {
	if f.Measured == nil {
		if s.trial != nil && f.Severity == diagnose.Fault && len(plain.PartsOf(f)) > 0 {
			return "a slow part has no measured_s"
		}
		return ""
	}
	same := func(seconds float64) bool { return scalar.EqualWithinRel(seconds, *f.Measured, rounding) }
	times := s.timesThrough(f)
	exact := s.trial != nil && s.trial.Noise == 0
	switch {
	case f.Slowdown != nil && f.Expected != nil && !same(*f.Slowdown**f.Expected):
		return "slowdown is not measured_s over expected_s"
	case slices.ContainsFunc(times, same):
		return ""
	case exact:
		return "measured_s is none of the times through it"
	case len(times) == 0 || *f.Measured < slices.Min(times) || *f.Measured > slices.Max(times):
		return "measured_s lies outside the times through it"
	}
	return ""
}

// timesThrough returns the means and the least samples of a finding's sweep. They are
// those that cross what it names, as far as that is known.
func (s *subject) timesThrough(f diagnose.Finding) []float64 {
	all := slices.DeleteFunc(s.measurements(), func(m measurement) bool {
		timed := m.Status == results.OK || m.Samples > 0
		return !timed || f.Sweep != results.Unknown && m.sweep != f.Sweep
	})
	parts := plain.PartsOf(f)
	through := slices.DeleteFunc(slices.Clone(all), func(m measurement) bool {
		return !slices.ContainsFunc(parts, func(part plain.Part) bool { return s.crosses(m.flow, part) })
	})
	if len(through) == 0 {
		through = all
	}
	var times []float64
	for _, m := range through {
		times = append(times, m.Mean)
		if m.Samples > 0 {
			times = append(times, m.Min)
		}
	}
	return times
}
