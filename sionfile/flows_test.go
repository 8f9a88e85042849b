package sionfile_test

import (
	"math"
	"reflect"
	"testing"

	"linktest/results"
	"linktest/tests/synthetic"
)

var (
	tracedPath = results.Path{From: 0, To: 1, Label: 7, Out: []string{"10.0.0.254", "", "fd00::1"},
		Back: []string{"10.0.1.254"}, OutArrived: true, Problem: "out of time"}
	failedFlow = results.Probe{From: 0, To: 1, Label: 7, PassedMessage: 1024, FailedMessage: 2048,
		Out:  results.Dial{Outcome: results.DialConnected, Port: 61000, Via: "eth1", Passed: 1500, Dropped: 1501},
		Back: results.Dial{Outcome: results.DialRejected, Port: 61001, Neighbour: "02:00:00:00:00:01"}}
	labelledRetest = results.Retest{From: 1, First: 1,
		Cell: results.Cell{Status: results.Failed, Label: 1 << 31, Resent: 0.25},
		Out:  results.Packets{Sent: 300, Resent: 100}, Back: results.Packets{Sent: 100}}
	resentShares = []float32{0, 1e-6, 0.003, 0.01, 0.5, 1}
)

func writeFlows(t *testing.T) string {
	run := synthetic.Plan{Ranks: 2}.Run()
	run.PortNames = map[string]string{"10.0.0.254": "leaf1:swp1"}
	run.Sweeps[0].Devices[1].LeavesBy = "eth0"
	w, path := create(t, run, false)
	for pass, share := range resentShares {
		c := synthetic.Cell(0, 1, pass)
		c.Label, c.Resent = math.MaxUint32>>pass, share
		w.Cell(0, 0, c)
	}
	w.Cell(0, 1, synthetic.Cell(1, 0, 0))
	w.Path(0, tracedPath)
	check(t, w.Checkpoint())
	w.Probe(0, failedFlow)
	w.Retest(0, labelledRetest)
	check(t, w.Close(true, ""))
	return path
}

// The committed file must read like this for ever.
func TestLabelsPathsAndProbesReadBack(t *testing.T) {
	for _, path := range []string{writeFlows(t), "testdata/flows.sion"} {
		run := open(t, path)
		sweep := run.Sweeps[0]
		got := []any{sweep.Paths, sweep.Probes, sweep.Retests, run.PortNames["10.0.0.254"], sweep.Devices[1].LeavesBy}
		want := []any{[]results.Path{tracedPath}, []results.Probe{failedFlow}, []results.Retest{labelledRetest},
			"leaf1:swp1", "eth0"}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", path, got, want)
		}
		cells := row(t, run, 0, 0)
		for pass, share := range resentShares {
			c := cells[pass]
			if c.Label != math.MaxUint32>>pass || math.Abs(float64(c.Resent-share)) > 0.03*float64(share) {
				t.Errorf("%s: pass %d has the label %d and resent %v, not %v", path, pass, c.Label, c.Resent, share)
			}
		}
		if plain := row(t, run, 0, 1)[0]; plain.Label != 0 || plain.Resent != 0 {
			t.Errorf("%s: a cell without a label reads as %+v", path, plain)
		}
	}
}

func TestASweepsLabelTakesNoRoom(t *testing.T) {
	const ranks = 1000
	size := func(label uint32) int {
		w, path := create(t, synthetic.Plan{Ranks: ranks}.Run(), false)
		for to := 1; to < ranks; to++ {
			c := synthetic.Cell(0, to, 0)
			c.Label = label
			w.Cell(0, 0, c)
		}
		check(t, w.Close(true, ""))
		return len(contents(t, path))
	}
	if more := size(0x12345678) - size(0); more > ranks/20 {
		t.Errorf("the label of a row of %d cells takes %d bytes", ranks, more)
	}
}
