package diagnose

import (
	"cmp"
	"fmt"
	"math"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/stats"
	"linktest/internal/base/units"
	"linktest/internal/facts/load"
	"linktest/results"
)

// notableFactor is how many times as long round trips must take under load for a finding.
const notableFactor = 2

// latencyUnderLoad words how far a load holds up small messages. Queues do that, and no part is to blame.
func (s *sweepChecker) latencyUnderLoad() ([]item, error) {
	l, err := load.UnderLoad(s.Run, s.a.Sweep)
	if err != nil {
		return nil, err
	}
	under := "Under " + string(s.sweep.Beside) + " load"
	it := s.newItem("congestion:"+string(s.sweep.Beside), KindCongestion, "",
		"No hardware is at fault. Look at queue lengths, congestion control and traffic classes.")
	it.closed = remark
	if l.Load > 0 {
		it.cite("The load carried " + s.bandwidth(l.Load) + " in all.")
	}
	if l.MeanFactor() >= notableFactor || l.TailFactor() >= notableFactor {
		it.Summary = fmt.Sprintf("%s: latency %s, alone %s (%s as long); 99th percentile %s, alone %s (%s)", under,
			duration(l.Loaded.Mean()), duration(l.Alone.Mean()), load.Times(l.MeanFactor()),
			duration(l.Loaded.Tail()), duration(l.Alone.Tail()), load.Times(l.TailFactor()))
		it.setTimes(l.Loaded.Mean(), l.Alone.Mean())
	}
	if l.Missing > 0 && s.Run.Complete {
		if it.Summary != "" {
			it.Evidence = append(it.Evidence, it.Summary+".")
		}
		it.closed = cleared
		it.Summary = fmt.Sprintf("%s, %d of %s got no time, though they work alone", under, l.Missing,
			units.Count(l.Missing+len(l.Probes), "probe"))
	}
	if it.Summary == "" {
		return nil, nil
	}
	return []item{it}, nil
}

// changedLoad words a load that the fabric takes worse than it did in the baseline.
// Queues and routes move these figures as much as hardware does, so it blames nothing.
func (s *sweepChecker) changedLoad() ([]item, error) {
	// More ranks make another load.
	if s.baseline == nil || s.baseline.sweeps[s.a.Sweep] < 0 || len(s.baseline.checker.Run.Ranks) != len(s.Run.Ranks) {
		return nil, nil
	}
	now, errNow := mainFigure(s.Run, s.a.Sweep)
	before, errBefore := mainFigure(s.baseline.checker.Run, s.baseline.sweeps[s.a.Sweep])
	bar := 1 + s.limits.Threshold
	if s.sweep.Pattern == results.Latency {
		bar = max(bar, notableFactor)
	}
	if now.subject != before.subject || !(now.seconds > before.seconds*bar) {
		return nil, cmp.Or(errNow, errBefore)
	}
	it := s.newItem("regression:"+now.id, KindRegression,
		now.subject+": "+s.against(s.sweep.MessageBytes, now.seconds, before.seconds, "in the baseline"),
		"Look at what was changed since the baseline: congestion control, buffers, routing, firmware.")
	it.closed = advisory
	it.setTimes(now.seconds, before.seconds)
	return []item{it}, cmp.Or(errNow, errBefore)
}

// loadFigure is the one figure that sums a load up, as the seconds of a message. It is NaN for a sweep without one.
type loadFigure struct {
	id, subject string
	seconds     float64
}

func mainFigure(run *results.Run, sweep int) (loadFigure, error) {
	s, none := &run.Sweeps[sweep], loadFigure{seconds: math.NaN()}
	bytes := float64(s.MessageBytes)
	switch {
	case s.Pattern == results.Incast && s.MessageBytes >= model.BulkBytes:
		incasts, err := load.Incasts(run, sweep)
		var totals []float64
		for i := range incasts {
			if incasts[i].Failed == 0 {
				totals = append(totals, incasts[i].Total)
			}
		}
		return loadFigure{"incast", "The median receiver of an incast", bytes / stats.Median(totals)}, err
	case load.LeadsRails(run, sweep):
		rails, err := load.Together(run, sweep)
		if err != nil {
			return none, err
		}
		subject := fmt.Sprintf("The median host on %d rails at once", len(rails.Sweeps))
		return loadFigure{"together", subject, bytes / rails.Usual().Together}, nil
	case load.IsLoaded(s):
		l, err := load.UnderLoad(run, sweep)
		return loadFigure{string(s.Beside) + "-load", "Latency under " + string(s.Beside) + " load", l.Loaded.Mean()},
			err
	}
	return none, nil
}
