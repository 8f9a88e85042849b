package diagnose_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
)

// probe is a cell about to be measured. Retests have step -1.
type probe struct {
	from, to, step int
	oneWay         bool
}

func (p probe) touches(rank int) bool { return p.from == rank || p.to == rank }
func (p probe) joins(a, b int) bool   { return p.touches(a) && p.touches(b) }
func (p probe) alone() bool           { return p.step < 0 }

// lab is a made-up run of hosts n01, n02 and so on, whose cells take 100 us times what the effects make of it.
type lab struct {
	*results.Run
	t       *testing.T
	opt     diagnose.Options
	noise   float64
	passes  int
	effects []func(sweep int, p probe, c *results.Cell)
}

func newLab(t *testing.T, hosts, ranksPerHost int) *lab {
	l := &lab{t: t, noise: 0.02, passes: 1, Run: &results.Run{Complete: true,
		Sweeps: []results.Sweep{{Mode: "tcp", Kernel: results.Semidirectional, MessageBytes: 1 << 20}}}}
	for i := range hosts * ranksPerHost {
		name := fmt.Sprintf("n%02d", i/ranksPerHost+1)
		l.Ranks = append(l.Ranks, results.Rank{Host: name, Node: "slurm-" + name})
	}
	l.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		for to := range l.Ranks {
			for pass := 0; pass < l.passes && to != from; pass++ {
				c := l.measure(sweep, probe{from: from, to: to, step: pass*len(l.Ranks) + (from+to)%len(l.Ranks)}, pass)
				if c.Pass = int32(pass); c.Status != results.Untested {
					dst = append(dst, c)
				}
			}
		}
		return dst, nil
	}
	return l
}

func (l *lab) measure(sweep int, p probe, occasion int) results.Cell {
	rng := rand.New(rand.NewPCG(uint64(p.from<<20|p.to)*0x9e3779b97f4a7c15,
		uint64(occasion<<8|sweep)*0xd6e8feb86659fd93))
	c := results.Cell{To: int32(p.to), Step: int32(p.step), Status: results.OK, Samples: 50,
		Mean: 100e-6 * (1 + l.noise*rng.NormFloat64())}
	for _, effect := range l.effects {
		effect(sweep, p, &c)
	}
	if c.StdDev == 0 {
		c.StdDev = c.Mean / 50
	}
	c.Min, c.Max = c.Mean*0.95, c.Mean*1.1
	return c
}

func (l *lab) when(is func(probe) bool, change func(*results.Cell)) *lab {
	l.effects = append(l.effects, func(_ int, p probe, c *results.Cell) {
		if is(p) {
			change(c)
		}
	})
	return l
}

func (l *lab) slow(factor float64, is func(probe) bool) *lab {
	return l.when(is, func(c *results.Cell) { c.Mean *= factor })
}

// far adds the latency of two more switches, which a stream does not feel.
func (l *lab) far(is func(probe) bool) *lab {
	return l.when(func(p probe) bool { return is(p) && !p.oneWay }, func(c *results.Cell) { c.Mean += 3e-6 })
}

// small makes the messages 8 bytes and the cells take 10 us, so that latency counts.
func (l *lab) small() *lab {
	l.Sweeps[0].MessageBytes = 8
	return l.slow(0.1, func(probe) bool { return true })
}

func (l *lab) fail(cause results.Cause, is func(probe) bool) *lab {
	return l.when(is, func(c *results.Cell) { c.Status, c.Cause = results.Failed, cause })
}

func (l *lab) skip(is func(probe) bool) *lab {
	return l.when(is, func(c *results.Cell) { c.Status = results.Untested })
}

func rank(r int) func(probe) bool      { return func(p probe) bool { return p.touches(r) } }
func pair(a, b int) func(probe) bool   { return func(p probe) bool { return p.joins(a, b) } }
func across(size int) func(probe) bool { return func(p probe) bool { return p.from/size != p.to/size } }

// leaving holds for the cells that enter or leave one group of so many ranks.
func leaving(size, group int) func(probe) bool {
	return func(p probe) bool { return (p.from/size == group) != (p.to/size == group) }
}

// leaves records Slurm's tree for leaves of so many ranks.
func (l *lab) leaves(size int) *lab {
	for i := range l.Ranks {
		l.Ranks[i].Place = fmt.Sprintf("spine.leaf%d.%s", i/size+1, l.Ranks[i].Node)
	}
	return l
}

// soak repeats the sweep, a second a step.
func (l *lab) soak(passes int) *lab {
	l.passes = passes
	for i := range passes * len(l.Ranks) {
		l.Sweeps[0].Steps = append(l.Sweeps[0].Steps,
			results.Step{Pass: i / len(l.Ranks), Start: float64(i), Duration: 1})
	}
	return l
}

const mostRounds = 12

// retest runs the retests as the launcher does, and returns them by round.
func (l *lab) retest(budget int) (rounds [][]results.Retest) {
	for i := range l.Sweeps {
		for range mostRounds {
			plan, err := diagnose.PlanRetests(l.Run, i, budget, l.opt)
			if err != nil {
				l.t.Fatal(err)
			}
			if len(plan) == 0 {
				break
			}
			rounds = append(rounds, plan)
			for _, r := range plan {
				r.Cell = l.measure(i, probe{r.From, int(r.Cell.To), -1, r.Purpose == results.OneWay},
					1000+len(l.Sweeps[i].Retests))
				l.Sweeps[i].Retests = append(l.Sweeps[i].Retests, r)
			}
		}
	}
	return rounds
}

// outcome is a verdict with ways to check it.
type outcome struct {
	*diagnose.Result
	t *testing.T
}

func (l *lab) check() outcome {
	l.t.Helper()
	r, err := diagnose.Check(l.Run, l.opt)
	if err != nil {
		l.t.Fatal(err)
	}
	return outcome{r, l.t}
}

func (l *lab) test() outcome {
	l.t.Helper()
	l.retest(10)
	return l.check()
}

// is checks the verdict and all findings, each written as severity, kind and culprits.
func (o outcome) is(verdict diagnose.Verdict, findings ...string) outcome {
	o.t.Helper()
	var got []string
	for _, f := range o.Findings {
		got = append(got, strings.Join(slices.Concat([]string{string(f.Severity), string(f.Kind)}, f.Hosts, f.Adapters,
			f.Switches, f.Ports), " "))
	}
	if o.Verdict != verdict || !slices.Equal(got, findings) {
		o.t.Fatalf("got %s %q, want %s %q\n%s", o.Verdict, got, verdict, findings, o.text())
	}
	return o
}

func (o outcome) text() string {
	lines := []string{o.Reason}
	for _, f := range o.Findings {
		lines = slices.Concat(lines, []string{f.Summary, f.Remedy}, f.Evidence, f.Alternatives)
	}
	for _, open := range o.Open {
		lines = append(lines, open.Summary, open.Remedy)
	}
	return strings.Join(lines, "\n")
}

func (o outcome) says(phrases ...string) outcome {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.text(), phrase) {
			o.t.Errorf("no %q in\n%s", phrase, o.text())
		}
	}
	return o
}

func (o outcome) confirmed(want bool) outcome {
	o.t.Helper()
	if o.Findings[0].Confirmed != want {
		o.t.Errorf("confirmed is %v\n%s", !want, o.text())
	}
	return o
}

// hosts checks the hosts' verdicts, written with the first letter of each.
func (o outcome) hosts(want string) outcome {
	o.t.Helper()
	got := ""
	for _, h := range o.Hosts {
		got += string(h.Verdict[:1])
	}
	if got != want {
		o.t.Errorf("hosts are %s, want %s", got, want)
	}
	return o
}

const (
	healthy      = diagnose.Healthy
	faulty       = diagnose.Faulty
	inconclusive = diagnose.Inconclusive
)
