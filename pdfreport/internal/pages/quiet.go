package pages

import (
	"slices"

	"linktest/internal/base/stats"
	"linktest/internal/facts/counter"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// A routine topic has something to draw for nearly every run, which seldom says anything.
type routine struct {
	name    string
	telling func(*Report) bool
}

func routines() []routine {
	return []routine{
		{"hosts", (*Report).hostsTell},
		{"deviation", (*Report).deviationTells},
		{"pairs", (*Report).pairsTell},
		{"timeline", (*Report).timelineTells},
		{"ranks", (*Report).ranksTell},
	}
}

// Telling returns the wanted topics without those that would show nothing unusual, after Read. Page 1 names those.
func (r *Report) Telling(wanted []string) []string {
	for _, t := range routines() {
		if slices.Contains(wanted, t.name) && !t.telling(r) && len(r.Draw([]string{t.name})) > 0 {
			r.leftOut = append(r.leftOut, t.name)
		}
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(r.leftOut, name) })
}

// hostsTell reports whether page 1 has too many ranks to name every host, or the hosts differ.
func (r *Report) hostsTell() bool {
	const labelledRows = 32
	if r.main.ByHost == nil || len(r.Run.Ranks) > labelledRows {
		return true
	}
	return r.main.Summary.Failed > 0 || r.accused()
}

func (r *Report) accused() bool {
	return r.Verdict != nil && len(r.Verdict.Findings) > 0 && accuses(&r.Verdict.Findings[0])
}

// deviationTells reports whether a row scatters far more than the others, or cells lost many of their samples.
func (r *Report) deviationTells() bool {
	const (
		scatterFactor = 5   // as for a finding of jitter
		fewSamples    = 0.5 // of the most that a cell has
	)
	s := r.main
	if s.Samples.Lowest < fewSamples*s.Samples.Highest {
		return true
	}
	rows := s.Deviation.RowMedians()
	return len(rows) > 0 && slices.Max(rows) > scatterFactor*stats.Median(rows)
}

// pairsTell reports whether there are failures, or retests beyond those of page 1 that a finding rests on.
func (r *Report) pairsTell() bool {
	failed := func(s *survey.Sweep) bool {
		return len(s.Failures) > 0 ||
			slices.ContainsFunc(s.Retests, func(t results.Retest) bool { return t.Cell.Status == results.Failed })
	}
	return r.accused() || slices.ContainsFunc(r.Sweeps, failed)
}

// timelineTells reports whether anything happened at a time: a soak, a failure, errors, or load beside a finding.
func (r *Report) timelineTells() bool {
	if slices.ContainsFunc(r.Sweeps, func(s *survey.Sweep) bool { return s.DipFactor > 0 || s.Summary.Failed > 0 }) {
		return true
	}
	accused := r.accused()
	return slices.ContainsFunc(r.Run.Samples, func(s results.HostSample) bool {
		for name := range s.Counters {
			if accused || counter.Find(name).Meaning <= counter.Elsewhere {
				return true
			}
		}
		return accused && share(s.Load)+share(s.Steal) >= noticeableLoad
	})
}

// ranksTell reports whether ranks dropped out, or a finding makes it matter where they ran.
func (r *Report) ranksTell() bool {
	_, dropouts := r.dropouts()
	return dropouts > 0 || r.accused()
}
