package judged

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/tests/harness"
)

const nodes = 4

// lab is a cluster whose links are so slow that the machine's load does not change their rate.
type lab struct {
	*harness.Cluster
	t *testing.T
}

func newLab(t *testing.T, leafSize int) lab {
	t.Parallel()
	l := lab{harness.NewCluster(t, nodes, fmt.Sprint("MINICLUSTER_LEAF_SIZE=", leafSize)), t}
	l.heal()
	return l
}

func node(number int) string { return fmt.Sprintf("n%02d", number) }

func (l lab) heal() {
	l.Fault("heal")
	for number := 1; number <= nodes; number++ {
		l.Fault("slow-node", node(number), "100mbit")
	}
}

// on runs a script as root on a node. In it, N is the node's number.
func (l lab) on(number int, script string) {
	l.Fault("run-on", node(number), "sh", "-ec", fmt.Sprintf("N=%d; %s", number, script))
}

// verdict is a run's output, with what a check of its file gives.
type verdict struct {
	diagnose.Result
	t      *testing.T
	output string
}

// measure has a threshold that a machine full of other tests does not reach.
func (l lab) measure(flags ...string) verdict {
	l.t.Helper()
	run := l.Run(slices.Concat([]string{"salloc", "-Q", fmt.Sprint("-N", nodes), "linktest", "run", "--check",
		"--no-report", "-o", "last.sion", "--retests=2", "--threshold=60%", "--load-time=250ms"}, flags)...)
	v := l.check()
	v.output = run.Stderr + run.Stdout
	return v
}

// check judges the last run again.
func (l lab) check(flags ...string) verdict {
	l.t.Helper()
	out := l.Run(append([]string{"linktest", "check", "--json", "last.sion"}, flags...)...)
	v := verdict{t: l.t, output: out.Stdout}
	if err := json.Unmarshal([]byte(out.Stdout), &v.Result); err != nil {
		l.t.Fatalf("%v:\n%s%s", err, out.Stderr, out.Stdout)
	}
	return v
}

// has checks the IDs of the findings of a severity that start with a prefix.
func (v verdict) has(severity diagnose.Severity, prefix string, want ...string) verdict {
	v.t.Helper()
	var got []string
	for _, f := range v.Findings {
		if f.Severity == severity && strings.HasPrefix(f.ID, prefix) {
			got = append(got, f.ID)
			v.t.Log(f.Summary)
		}
	}
	if !slices.Equal(got, want) {
		v.t.Errorf("got the %ss %q, want %q:\n%s", severity, got, want, v.output)
	}
	return v
}

// is checks the verdict and all faults.
func (v verdict) is(want diagnose.Verdict, faults ...string) verdict {
	v.t.Helper()
	if v.Verdict != want {
		v.t.Errorf("got %s, want %s:\n%s", v.Verdict, want, v.output)
	}
	return v.has(diagnose.Fault, "", faults...)
}

func (v verdict) prints(pattern string) verdict {
	v.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(v.output) {
		v.t.Errorf("no match for %s in\n%s", pattern, v.output)
	}
	return v
}
