package coordinator

import (
	"cmp"

	"linktest/cgo"
	"linktest/internal/base/exit"
	"linktest/results"
)

const verbsMode = "ibverbs"

// admitVerbsChoices refuses a kernel that the transport lacks, and says when it ignores the settings for verbs.
func (su *starter) admitVerbsChoices(t cgo.Transport) error {
	if su.profile.Kernel == results.Read && !t.Reads {
		return exit.Usagef("mode %s has no RDMA read; --kernel read needs --mode %s", t.Name, verbsMode)
	}
	if t.Name != verbsMode && su.profile.Verbs != (cgo.VerbsOptions{}) {
		su.incidents.note("the settings of [verbs] apply to mode %s only; mode %s runs without them", verbsMode, t.Name)
	}
	return nil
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
