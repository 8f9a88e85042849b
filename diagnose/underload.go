package diagnose

import (
	"fmt"

	"linktest/internal/base/units"
	"linktest/internal/facts/load"
)

// notableFactor is how many times as long round trips must take under load for a finding.
const notableFactor = 2

// checkLatencyUnderLoad words how far a load holds up small messages. Queues do that, and no part is to blame.
func (s *sweepChecker) checkLatencyUnderLoad() error {
	l, err := load.UnderLoad(s.Run, s.a.Sweep)
	if err != nil {
		return err
	}
	under := "Under " + string(s.sweep.Beside) + " load"
	f := Finding{ID: "congestion:" + string(s.sweep.Beside), Kind: KindCongestion, Severity: Note, Sweep: s.a.Sweep,
		Remedy: "No hardware is at fault. Look at queue lengths, congestion control and traffic classes."}
	if l.Load > 0 {
		f.Evidence = []string{"The load carried " + s.bandwidth(l.Load) + " in all."}
	}
	if l.MeanFactor() >= notableFactor || l.TailFactor() >= notableFactor {
		f.Summary = fmt.Sprintf("%s: latency %s, alone %s (%s as long); 99th percentile %s, alone %s (%s)", under,
			duration(l.Loaded.Mean()), duration(l.Alone.Mean()), load.Times(l.MeanFactor()),
			duration(l.Loaded.Tail()), duration(l.Alone.Tail()), load.Times(l.TailFactor()))
		f.setTimes(l.Loaded.Mean(), l.Alone.Mean())
	}
	if l.Missing > 0 && s.Run.Complete {
		if f.Summary != "" {
			f.Evidence = append(f.Evidence, f.Summary+".")
		}
		f.Severity = Warning
		f.Summary = fmt.Sprintf("%s, %d of %s got no time, though they work alone", under, l.Missing,
			units.Count(l.Missing+len(l.Probes), "probe"))
	}
	if f.Summary != "" {
		s.add(f)
	}
	return nil
}
