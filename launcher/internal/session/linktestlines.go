package session

import (
	"fmt"
	"io"

	"linktest/internal/base/units"
	"linktest/results"
)

// linkTestLines prints the lines that scripts written for LinkTest parse. Those compare
// bare numbers, so the units never change. A nil one prints nothing.
type linkTestLines struct {
	out   io.Writer
	steps map[int]int // printed, by sweep
}

const gibibyte = 1 << 30

func timeAndRate(s *results.Sweep, seconds float64) string {
	return fmt.Sprintf(" %10.5f us ( %9.4f GiB/s)", seconds*1e6, s.Bandwidth(seconds)/gibibyte)
}

func statistics(run *results.Run, sweep int, lowest, average, highest float64) string {
	s := &run.Sweeps[sweep]
	line := "min:" + timeAndRate(s, lowest) + " avg:" + timeAndRate(s, average) + " max:" + timeAndRate(s, highest)
	if run.Settings.Bisection {
		line += fmt.Sprintf(" avg. bisection bw: %10.4f GiB/s", run.BisectionBandwidth(sweep, average)/gibibyte)
	}
	return line
}

func (l *linkTestLines) heading(run *results.Run, sweep int) {
	if s := &run.Sweeps[sweep]; len(run.Sweeps) > 1 {
		fmt.Fprintf(l.out, "Sweep %d: %s, %s\n", sweep, s.Mode, units.Size(s.MessageBytes))
	}
}

func (l *linkTestLines) step(run *results.Run, sweep int, step results.Step) {
	if l == nil {
		return
	}
	if l.steps == nil {
		l.steps = map[int]int{}
	}
	if l.steps[sweep]++; l.steps[sweep] == 1 {
		l.heading(run, sweep)
	}
	order := "Parallel"
	if run.Settings.Serial {
		order = "Serial"
	}
	if step.Measured > 0 {
		fmt.Fprintf(l.out, "%s Results for step %d: %s\n", order, l.steps[sweep], statistics(run, sweep, step.Min, step.Avg, step.Max))
	}
}

func (l *linkTestLines) finish(run *results.Run) error {
	if l == nil {
		return nil
	}
	for sweep := range run.Sweeps {
		sum, err := run.Summarize(sweep)
		if err != nil {
			return err
		}
		if sum.Measured == 0 {
			continue
		}
		s := &run.Sweeps[sweep]
		lowest, average, highest := sum.Times()
		fmt.Fprintln(l.out)
		l.heading(run, sweep)
		fmt.Fprintf(l.out, "Aggregated Results: %s\nRESULT: Min Time:%s\nRESULT: Avg Time:%s\nRESULT: Max Time:%s\n",
			statistics(run, sweep, lowest, average, highest), timeAndRate(s, lowest), timeAndRate(s, average), timeAndRate(s, highest))
	}
	return nil
}
