package slurm

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"linktest/results"
	"linktest/tests/harness"
)

// stopAfterAStep submits a run whose steps take a second, and ends it once it has saved one.
func stopAfterAStep(t *testing.T, c *harness.Cluster, file string, flags ...string) (id string) {
	t.Helper()
	submit := []string{"linktest", "submit", "p.toml", "-n", "100", "--max-cell-time=500ms", "-o", file}
	id = c.Output(append(submit, flags...)...)
	var status string
	harness.Eventually(t, "a saved step", func() bool {
		status = c.Output("linktest", "status", id)
		return strings.Contains(status, "Cells") && !strings.Contains(status, " 0 measured")
	})
	has(t, status, `^Job +`+id+`, RUNNING`, `^Phase +running: tcp 256 KiB, step \d`, `^Progress +\d+%, `,
		`^Time left +about \d`, `^Cells +\d+ measured, 0 failed`, `^Suspects `, `^Verdict: .* The run is live`)
	has(t, both(c.Run("linktest", "check", file)), file+" is live", "^Verdict: .* The run is live")
	has(t, c.Run("linktest", "submit", "--resume", file).Want(t, 2).Stderr, "still being written")
	c.Output("scancel", id)
	harness.Eventually(t, "the end of the job", func() bool { return c.Output("squeue", "-h") == "" })
	return id
}

// sameCells checks that a resumed run has the pairs of the original as they were, and each pair once.
func sameCells(t *testing.T, original, resumed *results.Run) {
	t.Helper()
	timesOf := func(run *results.Run) map[string]float64 {
		times := map[string]float64{}
		for from := range run.Ranks {
			row, err := run.Cells(nil, 0, from)
			if err != nil {
				t.Fatal(err)
			}
			for _, cell := range row {
				pair := run.Ranks[from].Node + " " + run.Ranks[cell.To].Node
				if times[pair] > 0 {
					t.Errorf("%s was measured twice", pair)
				}
				if cell.Status == results.OK {
					times[pair] = cell.Mean
				}
			}
		}
		return times
	}
	before, after := timesOf(original), timesOf(resumed)
	for pair, seconds := range before {
		from, to, _ := strings.Cut(pair, " ")
		if before[to+" "+from] > 0 {
			equal(t, pair, after[pair], seconds)
		}
	}
	if len(before) == 0 || len(before) >= len(after) {
		t.Errorf("%d cells became %d", len(before), len(after))
	}
}

// TestAnOrdinaryUserWatchesResumesAndFocuses plays status, --resume and --focus, which need no privilege.
func TestAnOrdinaryUserWatchesResumesAndFocuses(t *testing.T) {
	root := harness.NewCluster(t, 8)
	evenOut(root, 8)
	c := root.User()
	c.Write("p.toml", header+judged)
	const nodes = "n01 n02 n03 n04 n05 n06 n07 n08"

	id := stopAfterAStep(t, c, "a.sion", "--nodelist=n0[1-8]")
	has(t, c.Output("linktest", "status", id), "^Phase +incomplete: stopped by SIGTERM",
		"linktest submit --resume .*a.sion")
	original, _ := os.ReadFile(c.Path("a.sion"))
	has(t, c.Run("linktest", "submit", "--resume=a.sion", "-s", "8").Want(t, 2).Stderr, "leave out --size-messages")

	// Without n01 all ranks have other numbers. Its cells are kept, and the run cannot be whole.
	root.Output("scontrol", "update", "nodename=n01", "state=drain", "reason=fan")
	out := c.Run("linktest", "submit", "p.toml", "--resume=a.sion", "-o", "a.sion", "--wait").Want(t, 4)
	has(t, out.Stderr, "^left out n01", "^Verdict: inconclusive.*n01 took no part")
	sameCells(t, harness.Result(t, c.Path("a.sion")), harness.Result(t, c.Path("a-resumed.sion")))
	has(t, c.Run("linktest", "submit", "--focus=n01").Want(t, 2).Stderr, "n01 is idle.drain .*recheck")
	root.Output("scontrol", "update", "nodename=n01", "state=resume")
	harness.Eventually(t, "n01", func() bool { return c.Output("sinfo", "-hn", "n01", "-o%T") == "idle" })

	c.Output("linktest", "submit", "--resume=a-resumed.sion", "-o", "b.sion", "--wait")
	sameCells(t, harness.Result(t, c.Path("a-resumed.sion")), whole(t, c.Path("b.sion"), nodes))
	now, _ := os.ReadFile(c.Path("a.sion"))
	equal(t, "the original is as it was", string(now) == string(original), true)
	has(t, c.Run("linktest", "run", "--resume=b.sion").Want(t, 2).Stderr, "lacks nothing")
	harness.Need(t, "pdftotext")
	has(t, c.Output("pdftotext", "b.pdf", "-"), "Measured in 3 sittings")

	root.Fault("slow-node", "n06", "50mbit")
	out = c.Run("linktest", "submit", "p.toml", "--focus=n06", "--wait", "-o", "focus.sion").Want(t, 3)
	has(t, out.Stderr, `^linktest: the partners of n06 are n\[01-03,05,07-08\]`, "^n06 is faulty", "Retests confirm it")
	has(t, c.Run("linktest", "check", "focus.sion", "--drain").Want(t, 3).Stdout, "lack the privilege")

	// In a larger allocation, the hosts that are not needed stay untested and are no reason for doubt.
	root.Fault("slow-node", "n06", "200mbit")
	out = c.Run("salloc", "-N8", "linktest", "run", "p.toml", "--focus=n06", "-o", "again.sion").Want(t, 0)
	has(t, out.Stdout, `^n06 is healthy. It is as fast as n\[01-03,05,07-08\]`, "^Verdict: healthy")
	equal(t, "cells of n04", len(cells(t, harness.Result(t, c.Path("again.sion")), 3)), 0)
	has(t, c.Run("salloc", "-N4", "linktest", "run", "--focus=n09").Want(t, 2).Stderr, "n09 is not among")

	out = c.Run("linktest", "history", ".", "-o", "history.pdf").Want(t, 0)
	has(t, both(out), "a.sion: it was resumed as", `^Repaired\n +n06`, "healthy since again.sion")
}

func TestARunSaysThatItWillNotFitAndThatItWasSuspended(t *testing.T) {
	c := harness.NewCluster(t, 4)
	evenOut(c, 4)
	c.Write("p.toml", header+judged)
	id := c.Output("linktest", "submit", "p.toml", "--time=1", "--min-iterations=1000")
	log := fmt.Sprintf("slurm-%s.out", id)
	harness.Eventually(t, "the warning", func() bool { return strings.Contains(c.Run("cat", log).Stdout, "warning") })
	has(t, c.Output("cat", log), `the run needs about .*time limit stops it in .* --budget \d+s$`)

	c.Output("scontrol", "suspend", id)
	has(t, c.Output("linktest", "status", id), "^Phase +suspended: ", "^Time left +about .*, once the job is resumed$")
	time.Sleep(7 * time.Second) // Slurm stops the processes 2 s after it has said so
	c.Output("scontrol", "resume", id)
	harness.Eventually(t, "the note", func() bool { return strings.Contains(c.Run("cat", log).Stdout, "was suspended for") })
	c.Output("scancel", id)
}

func TestResumeMakesUpTheRingsOfALostRank(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 4)
	c.Write("p.toml", header+brief)
	const rings = 10 // of which the first is not shuffled
	id := c.Output("linktest", "submit", "p.toml", "--pattern=ring", fmt.Sprint("--rings=", rings-1),
		"--load-time=200ms", "--grace=0s", "--size=64KiB", "-o", "a.sion")
	harness.Eventually(t, "a saved step", func() bool {
		status := c.Run("linktest", "status", id).Stdout
		return strings.Contains(status, "Cells") && !strings.Contains(status, " 0 measured")
	})
	// The rank is the only linktest in that node's namespace.
	c.RunOn("n03", "sh", "-c", `for pid in $(ip netns pids "$(ip netns identify)"); do
		[ "$(cat /proc/$pid/comm)" != linktest ] || kill -KILL $pid; done`)
	c.Wait(id)
	equal(t, "nodes", nodesOf(harness.Result(t, c.Path("a.sion"))), "n01 n02 n03! n04")

	c.Run("linktest", "submit", "--resume=a.sion", "-o", "b.sion", "--no-report", "--wait").Want(t, 0)
	run := harness.Result(t, c.Path("b.sion"))
	for rank := range run.Ranks {
		row, err := run.Cells(nil, 0, rank)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "cells of "+run.Ranks[rank].Node, len(row), rings)
	}
}
