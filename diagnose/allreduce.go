package diagnose

import "linktest/internal/base/units"

// reportAllReduce words a library's all-reduce that failed. It names no part, and such a run is not healthy.
func (s *sweepChecker) reportAllReduce() {
	for _, a := range s.sweep.AllReduce {
		if a.Failure == "" {
			continue
		}
		s.addDoubt(Finding{ID: "fabric:all-reduce", Kind: KindFabric, Severity: Warning, Sweep: s.a.Sweep,
			Summary:  "The library's all-reduce of " + units.Size(a.MessageBytes) + " got no time",
			Evidence: []string{"Why: " + a.Failure + "."},
			Remedy:   "Mend what the other findings name. If there are none, check the MPI library's settings."},
			"so it is not shown to work")
	}
}
