package coordinator

import (
	"cmp"

	"linktest/cgo"
	"linktest/results"
)

const verbsMode = "ibverbs"

func (su *starter) noteIgnoredVerbsChoices(t cgo.Transport) {
	if t.Name != verbsMode && su.profile.Verbs != (cgo.VerbsOptions{}) {
		su.incidents.note("the settings of [verbs] apply to mode %s only; mode %s runs without them", verbsMode, t.Name)
	}
}

// recordVerbsChoices adds to a sweep how its connections are made.
func (pl *planner) recordVerbsChoices(sweep *results.Sweep) {
	if sweep.Mode != verbsMode {
		return
	}
	chosen := pl.profile.Verbs
	sweep.Verbs = &results.Verbs{
		TrafficClass: chosen.TrafficClass,
		ServiceLevel: chosen.ServiceLevel,
		GIDIndex:     *cmp.Or(chosen.GIDIndex, new(results.Unknown)),
		MTU:          chosen.MTU,
	}
	// The answer to a read has no immediate word either.
	sweep.Adaptive = chosen.AdaptiveWrites || sweep.Kernel == results.Read
}
