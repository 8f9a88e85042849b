package resume

import (
	"fmt"
	"strings"
	"testing"

	"linktest/results"
)

func runOn(nodes ...string) *results.Run {
	run := &results.Run{Sweeps: []results.Sweep{{}, {Pattern: results.Ring}}}
	for _, node := range nodes {
		run.Ranks = append(run.Ranks, results.Rank{Host: node, Node: node})
	}
	return run
}

func TestWhatIsKeptOfAStoppedRun(t *testing.T) {
	const a, b, c, d = 0, 1, 2, 3
	ok := func(to, pass int32) results.Cell { return results.Cell{To: to, Pass: pass, Status: results.OK} }
	failed := func(to int32, cause results.Cause) results.Cell {
		return results.Cell{To: to, Status: results.Failed, Cause: cause}
	}
	rows := [][4][]results.Cell{{
		a: {ok(b, 0), ok(b, 1), failed(c, results.Timeout), failed(d, results.RankLost)},
		b: {ok(a, 0), ok(d, 0)},
		c: {failed(a, results.Timeout), failed(d, results.NoControl)},
		d: {failed(a, results.RankLost), ok(b, 0), failed(c, results.NoControl)},
	}, {
		a: {ok(b, 0), ok(c, 1)},
		b: {ok(c, 0)},
	}}
	earlier := runOn("a", "b", "c", "d")
	earlier.Sweeps[0].Steps = []results.Step{{Measured: 9}}
	earlier.Sweeps[1].Steps = []results.Step{{Pass: 0}, {Pass: 0}, {Pass: 1}}
	earlier.Sweeps[0].Retests = []results.Retest{{From: a, Cell: ok(b, 0)},
		{From: a, Cell: failed(d, results.RankLost)}}
	earlier.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		return append(dst, rows[sweep][from]...), nil
	}
	twoCells := []Shape{{}, {Cells: 2, Passes: 2}}
	w, err := Join(earlier, runOn("d", "c", "a"), "old.sion", twoCells)
	if err != nil {
		t.Fatal(err)
	}
	var kept []string
	err = w.EachCell(func(sweep, from int, c results.Cell) {
		kept = append(kept, fmt.Sprint(sweep, w.Run.Ranks[from].Host, w.Run.Ranks[c.To].Host, c.Pass))
	})
	if got, want := strings.Join(kept, " "), "0ab0 0ac0 0ba0 0bd0 0ca0 0db0 1ab0 1bc0"; got != want || err != nil {
		t.Errorf("kept %s, want %s; %v", got, want, err)
	}
	pairs := w.Run.Sweeps[0]
	got := fmt.Sprint(w.Missing, pairs.Steps[0].Measured, pairs.Steps[0].Failed, len(pairs.Retests),
		pairs.Retests[0].From,
		pairs.Retests[0].Cell.To, w.HasPass(1, 0), w.HasPass(1, 1), w.HasPass(0, 0))
	if want := "[b] 4 2 1 2 3 true false false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	if _, err := Join(earlier, runOn("x", "y"), "old.sion", twoCells); err == nil {
		t.Error("other hosts resumed it")
	}
	next := runOn("a", "b")
	next.Sweeps[0].Devices, earlier.Sweeps[0].Devices = []results.Device{{Name: "eth0"}, {}},
		[]results.Device{{Name: "ib0"}}
	if _, err := Join(earlier, next, "old.sion", twoCells); !strings.Contains(fmt.Sprint(err), "a used ib0") {
		t.Errorf("another interface gives %v", err)
	}
}

func TestAPassThatLacksARankIsMeasuredAgain(t *testing.T) {
	earlier := runOn("a", "b", "c")
	earlier.Sweeps[1].Steps = []results.Step{{Pass: 0}, {Pass: 1}, {Pass: 2}, {Pass: 3}, {Pass: 4}}
	// The rank on c is away in passes 1 and 3, of which only the first will be walked again.
	earlier.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		for pass := range int32(5) {
			if sweep == 1 && (from != 2 || pass%2 == 0) {
				dst = append(dst, results.Cell{To: int32(from+1) % 3, Pass: pass, Step: pass, Status: results.OK})
			}
		}
		return dst, nil
	}
	w, err := Join(earlier, runOn("a", "b", "c"), "old.sion", []Shape{{}, {Cells: 3, Passes: 3}})
	if err != nil {
		t.Fatal(err)
	}
	var steps []string
	for _, step := range w.Run.Sweeps[1].Steps {
		steps = append(steps, fmt.Sprint(step.Pass, ":", step.Measured))
	}
	if got, want := strings.Join(steps, " "), "0:3 2:3 3:2 4:3"; got != want || w.HasPass(1, 1) {
		t.Errorf("the passes and their cells are %s, want %s", got, want)
	}
}
