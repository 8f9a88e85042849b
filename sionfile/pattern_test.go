package sionfile_test

import (
	"math"
	"reflect"
	"testing"

	"linktest/results"
	"linktest/tests/synthetic"
)

var (
	pauses    = results.Rise{Rank: 1, Counter: "eth0/rx_pause", Count: 12}
	allReduce = results.AllReduce{MessageBytes: 1 << 20, Ranks: 3, Repeats: 20, Min: 0.25, Avg: 0.5, Max: 1}
)

// tailed returns a cell of 1,000 round trips, of which so many took 1 ms and the others 1 µs.
func tailed(to, pass, slow int32) results.Cell {
	c := results.Cell{To: to, Pass: pass, Status: results.OK, Samples: 1000, Mean: 2e-6, Min: 1e-6, Max: 1e-3,
		Tail: new(results.Histogram)}
	for i := range c.Samples {
		if i < slow {
			c.Tail.Add(c.Max)
		} else {
			c.Tail.Add(c.Min)
		}
	}
	return c
}

func writePatterns(t *testing.T) string {
	run := synthetic.Plan{Ranks: 3}.Run()
	s := &run.Sweeps[0]
	s.Pattern, s.Beside, s.Streams, s.Senders, s.Window, s.Tails = results.Latency, results.IncastLoad, 4, 2, 0.5, true
	w, path := create(t, run, false)
	w.Cell(0, 0, synthetic.Cell(0, 2, 0))
	w.Cell(0, 0, tailed(1, 0, 15))
	w.Step(0, results.Step{Measured: 2})
	w.Rise(0, pauses)
	check(t, w.Checkpoint())
	w.Cell(0, 0, tailed(1, 1, 1))
	w.Cell(0, 1, synthetic.Cell(1, 0, 0))
	w.Retest(0, results.Retest{Cell: tailed(1, 0, 15)})
	w.AllReduce(0, allReduce)
	check(t, w.Close(true, ""))
	return path
}

// The committed file must read like this for ever.
func TestPatternsAndTailsReadBack(t *testing.T) {
	for _, path := range []string{writePatterns(t), "testdata/patterns.sion"} {
		run := open(t, path)
		s := run.Sweeps[0]
		got := []any{s.Pattern, s.Beside, s.Streams, s.Senders, s.Window, s.Tails, s.Rises, s.AllReduce,
			s.Retests[0].Cell}
		want := []any{results.Latency, results.IncastLoad, 4, 2, 0.5, true, []results.Rise{pauses},
			[]results.AllReduce{allReduce}, tailed(1, 0, 15)}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", path, got, want)
		}
		merged, err := run.Row(nil, 0, 0)
		check(t, err)
		// The first pass alone has a slow 99th percentile. Of both together, 16 in 2,000 are slow.
		for share, seconds := range map[float64]float64{0.5: 1e-6, 0.99: 1e-6, 0.999: 1e-3} {
			if q := merged[0].Quantile(share); !(math.Abs(q/seconds-1) < 0.02) {
				t.Errorf("%s: quantile %v of both passes is %v, not %v", path, share, q, seconds)
			}
		}
		if merged[1].Tail != nil {
			t.Errorf("%s: a cell has its neighbour's tail", path)
		}
		reused, err := run.Row(merged, 0, 1)
		check(t, err)
		if reused[0].Tail != nil {
			t.Errorf("%s: a cell has the tail of the row before", path)
		}
	}
}
