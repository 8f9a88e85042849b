package summary

import (
	"fmt"
	"strings"
	"testing"

	"linktest/results"
)

func TestTroubledRun(t *testing.T) {
	const size = 1 << 20
	run := &results.Run{
		Tool: "linktest", Stopped: "interrupted",
		Job:      results.Job{Omitted: []results.OmittedNode{{Node: "x1", Reason: "drained"}, {Node: "x2", Reason: "drained"}}},
		Settings: results.Settings{Title: "a\x1b[2J\nb", Bisection: true, Split: 4, Pairings: 2},
		Sweeps: []results.Sweep{{
			Mode: "tcp", Kernel: results.Semidirectional, MessageBytes: size, Messages: 10,
			Steps: []results.Step{{Measured: 8, Avg: 1}, {Pass: 1, Pairing: 1, Measured: 8, Avg: 0.5}},
			Retests: []results.Retest{
				{From: 3, First: 0.5, Cell: results.Cell{To: 4, Status: results.OK, Mean: 0.25}},
				{From: 0, Purpose: results.Reference, Cell: results.Cell{To: 1, Status: results.Failed, Cause: results.Timeout}},
			},
			AllToAll: []results.AllToAll{
				{MessageBytes: size, Ranks: 8, Min: 1, Avg: 7, Max: 8},
				{After: true, MessageBytes: 1024, Ranks: 8, Min: 1, Avg: 1, Max: 1},
			},
		}},
		Cells: func(dst []results.Cell, _, from int) ([]results.Cell, error) {
			for to := int32(4); from < 4 && to < 8; to++ {
				c := results.Cell{To: to, Status: results.Failed, Cause: results.RankLost}
				if to == 4 {
					c = results.Cell{To: to, Status: results.OK, Mean: 0.5}
				}
				dst = append(dst, c)
			}
			return dst, nil
		},
	}
	for rank := range 8 {
		r, d := results.Rank{Host: fmt.Sprint("n", rank), Shared: rank < 2}, results.Device{Name: "data0"}
		if rank > 4 {
			r.State, r.Reason, d.Rate = results.Lost, "no answer", 1<<30
		}
		run.Ranks, run.Sweeps[0].Devices = append(run.Ranks, r), append(run.Sweeps[0].Devices, d)
	}
	var out strings.Builder
	if err := Write(&out, run); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		`Title a\x1b[2J\nb`, "8 on 8 hosts: n[0-7]", "2 ranks shared cores", "incomplete: interrupted", "Omitted x[1-2]: drained",
		"3 ranks on n[5-7] lost: no answer", "data0, nominally 1.0000 GiB/s: 3 ranks on n[5-7]", "2 passes",
		"4 measured, 12 failed, 40 untested (coverage 28.5% of all pairs)", "Average 500.00 ms (2.0000 MiB/s)", "Bisection 8.0000 MiB/s",
		"min 4.0000 MiB/s, median 6.0000 MiB/s, max 8.0000 MiB/s",
		"avg 7.0000 s (1.0000 MiB/s), max 8.0000 s, speed-up 4.00", "max 1.0000 s Slowest",
		"n3 (3) -> n4 (4) 500.00 ms (2.0000 MiB/s), retest 250.00 ms (4.0000 MiB/s)", "n0 (0) -> n1 (1): failed: timeout, reference",
		"n3 (3) -> n5 (5): rank lost and 2 more By cause rank lost 12",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q", want)
		}
	}
	if t.Failed() {
		t.Log("\n", &out)
	}
}
