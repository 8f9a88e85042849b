package diagnose

import (
	"cmp"
	"fmt"
	"math"

	"linktest/diagnose/internal/model"
	"linktest/internal/facts/load"
	"linktest/results"
)

// compareLoadWithBaseline words a load that the fabric takes worse than it did. Queues
// and routes move these figures as much as hardware does, so that is never a fault.
func (s *sweepChecker) compareLoadWithBaseline() error {
	if s.baseline == nil || s.baseline.sweeps[s.a.Sweep] < 0 {
		return nil
	}
	earlier := s.baseline.checker.Run
	if len(earlier.Ranks) != len(s.Run.Ranks) {
		return nil // more ranks make another load
	}
	now, errNow := mainFigure(s.Run, s.a.Sweep)
	before, errBefore := mainFigure(earlier, s.baseline.sweeps[s.a.Sweep])
	bar := 1 + s.limits.Threshold
	if s.sweep.Pattern == results.Latency {
		bar = max(bar, notableFactor)
	}
	if now.subject == before.subject && now.seconds > before.seconds*bar {
		f := Finding{ID: "regression:" + now.id, Kind: KindRegression, Severity: Warning, Sweep: s.a.Sweep,
			Summary: now.subject + ": " +
				s.against(s.sweep.MessageBytes, now.seconds, before.seconds, "in the baseline"),
			Remedy: "Look at what was changed since the baseline: congestion control, buffers, routing, firmware."}
		f.setTimes(now.seconds, before.seconds)
		s.add(f)
	}
	return cmp.Or(errNow, errBefore)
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
		return loadFigure{"incast", "The median receiver of an incast", bytes / load.Median(totals)}, err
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
