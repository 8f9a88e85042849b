package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

const (
	header = "#!/usr/bin/env linktest\n#SBATCH --nodes=4 --time=5\n#SBATCH --no-kill --no-requeue\n"

	// brief is over at once, and says nothing of speed.
	brief = `
[test]
size = "4KiB"
messages = 5
retests = 0
[output]
file = "%j.sion"
no_report = true
`
	// judged is for a cluster whose links are limited by evenOut.
	judged = `
[test]
size = "256KiB"
messages = 3
warmup = 1
retests = 3
[output]
file = "%j.sion"
no_report = true
[check]
threshold = "80%"
`
)

// evenOut limits all links alike, so that the speed of a healthy one does not depend on the machine's load.
func evenOut(c *harness.Cluster, nodes int) {
	for i := range nodes {
		c.Fault("slow-node", fmt.Sprintf("n%02d", i+1), "200mbit")
	}
}

// has checks that a text matches every pattern.
func has(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("no match for %s in\n%s", pattern, text)
		}
	}
}

func lacks(t *testing.T, text, pattern string) {
	t.Helper()
	if regexp.MustCompile("(?m)" + pattern).MatchString(text) {
		t.Errorf("unwanted match for %s in\n%s", pattern, text)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// shipped returns a file of the source tree.
func shipped(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func both(o harness.Outcome) string { return o.Stdout + o.Stderr }

// nodesOf lists the Slurm node of each rank, marking with ! those that did not last.
func nodesOf(run *results.Run) string {
	var nodes []string
	for _, rank := range run.Ranks {
		if rank.State != results.Active {
			rank.Node += "!"
		}
		nodes = append(nodes, rank.Node)
	}
	return strings.Join(nodes, " ")
}

func cells(t *testing.T, run *results.Run, from int) []results.Cell {
	t.Helper()
	row, err := run.Row(nil, 0, from)
	if err != nil {
		t.Fatal(err)
	}
	return row
}

// matrix draws the first sweep, a word for each row: o is measured, x failed and - neither.
func matrix(t *testing.T, run *results.Run) string {
	t.Helper()
	var rows []string
	for from := range run.Ranks {
		row := []byte(strings.Repeat("-", len(run.Ranks)))
		for _, cell := range cells(t, run, from) {
			row[cell.To] = "-ox"[cell.Status]
		}
		rows = append(rows, string(row))
	}
	return strings.Join(rows, " ")
}

// whole opens a result, and checks that it has every pair of ranks on these nodes.
func whole(t *testing.T, path, nodes string) *results.Run {
	t.Helper()
	run := harness.Result(t, path)
	n := len(run.Ranks)
	equal(t, "nodes", nodesOf(run), nodes)
	equal(t, "complete", run.Complete, true)
	equal(t, "measured cells", strings.Count(matrix(t, run), "o"), n*(n-1))
	return run
}

// drained lists the nodes that are out of service, with their reasons.
func drained(c *harness.Cluster) string { return c.Output("sinfo", "-hNR", "-o", "%N %E") }

// wrap returns a subtest that has its own view of a cluster, and leaves no job behind.
func wrap(c *harness.Cluster, test func(*testing.T, *harness.Cluster)) func(*testing.T) {
	return func(t *testing.T) {
		c := c.For(t)
		defer func() {
			if t.Failed() {
				t.Log(c.Output("squeue"))
			}
			c.Run("scancel", "--partition=main")
			harness.Eventually(t, "the end of all jobs", func() bool { return c.Output("squeue", "-h") == "" })
		}()
		test(t, c)
	}
}

func verdictLine(output string) string {
	return regexp.MustCompile(`(?m)^Verdict: .*`).FindString(output)
}
