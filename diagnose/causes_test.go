package diagnose_test

import (
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
	"linktest/sionfile"
)

// In the run, n04 drops packets above 1,400 bytes. It has sweeps of two sizes, and no probes but those that are added.
func TestTheCauseOfFailures(t *testing.T) {
	const n04 = 3
	dial := func(outcome results.DialOutcome, neighbour string) results.Dial {
		return results.Dial{Outcome: outcome, Port: 61000, Via: "data0", Neighbour: neighbour}
	}
	open, silent := dial(results.DialConnected, ""), dial(results.DialUnanswered, "")
	narrow, heard := open, dial(results.DialUnanswered, "02:00:00:00:00:01")
	narrow.Passed, narrow.Dropped = 1400, 1401
	aside, misled := open, heard
	aside.Via, misled.Gateway = "mgmt0", "10.78.0.99"
	for name, c := range map[string]struct {
		probe *results.Probe // from n01 to n04
		cause diagnose.Cause
		words string
	}{
		"small messages pass": {nil, diagnose.CauseMTU, "messages of 8 B pass"},
		"small packets pass":  {&results.Probe{Out: narrow, Back: open}, diagnose.CauseMTU, "above 1400 bytes"},
		"RoCE": {&results.Probe{PassedMessage: 1024, FailedMessage: 2048}, diagnose.CauseMTU,
			"1 KiB pass"},
		"RoCE, dead":      {&results.Probe{FailedMessage: 64}, diagnose.CauseDown, ""},
		"incoming":        {&results.Probe{Out: silent, Back: open}, diagnose.CauseFilter, "drops incoming"},
		"outgoing":        {&results.Probe{Out: open, Back: silent}, diagnose.CauseFilter, "drops outgoing"},
		"dead":            {&results.Probe{Out: silent, Back: silent}, diagnose.CauseDown, ""},
		"ARP from before": {&results.Probe{Out: heard, Back: heard}, diagnose.CauseDown, ""},
		"switched off": {&results.Probe{Out: silent, Back: results.Dial{Outcome: results.DialLinkDown}},
			diagnose.CauseDown, ""},
		"wrong interface": {&results.Probe{Out: silent, Back: aside}, diagnose.CauseAddress, "leaves by mgmt0"},
		"wrong gateway":   {&results.Probe{Out: heard, Back: misled}, diagnose.CauseAddress, "through 10.78.0.99"},
		"works again":     {&results.Probe{Out: open, Back: open}, "", ""},
	} {
		file, err := sionfile.Open("testdata/cases/mtu.sion")
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if c.probe != nil {
			c.probe.To = n04
			file.Run.Sweeps[0].Probes = []results.Probe{*c.probe}
		}
		result, err := diagnose.Check(file.Run, diagnose.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if f := result.Findings[0]; f.ID != "host:n04" || f.Cause != c.cause || !strings.Contains(f.Summary, c.words) {
			t.Errorf("%s: %s has the cause %q: %s", name, f.ID, f.Cause, f.Summary)
		}
	}
}

// The queue of this slow cable on the routed lab overflows. A retest that waits out TCP's time-out
// then has time for few samples; here each of those is left with only the one that waited.
func TestStalledRetestsDoNotMakeASlowCableLossy(t *testing.T) {
	const few, stall = 4, 2.5
	run := savedCase(t, "slow-cable")
	for i := range run.Sweeps[0].Retests {
		r := &run.Sweeps[0].Retests[i]
		if r.Cell.Samples <= few && r.Out.Resent+r.Back.Resent > 0 {
			r.Cell.Samples, r.Cell.Mean = 1, stall*r.Cell.Min
		}
	}
	checkCase(t, run, diagnose.Options{}).faults("cable:leaf2:spine1,spine1:leaf2 rate")
}
