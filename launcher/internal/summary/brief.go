package summary

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"linktest/internal/facts/alike"
	"linktest/results"
)

// Up to maxSweepsInFull sweeps get their main figures in a brief summary, and up to maxSweepLines a line each.
const (
	maxSweepsInFull = 3
	maxSweepLines   = 24
)

// WriteBrief is Write without the settings, the devices and the lists of pairs.
func WriteBrief(w io.Writer, run *results.Run) error {
	p := printer{out: bufio.NewWriter(w), run: run, brief: true}
	p.origin()
	p.missing()
	describe := p.sweep
	if len(run.Sweeps) > maxSweepsInFull {
		describe = p.sweepLine
	}
	for i := range min(len(run.Sweeps), maxSweepLines) {
		if err := describe(i); err != nil {
			return err
		}
	}
	if more := len(run.Sweeps) - maxSweepLines; more > 0 {
		p.field("", "and %d more", more)
	}
	return p.out.Flush()
}

func (p printer) sweepLine(index int) error {
	s := &p.run.Sweeps[index]
	sum, err := p.run.Summarize(index)
	line := fmt.Sprintf("%s: %d measured, %d failed", alike.TestOf(s), sum.Measured, sum.Failed)
	if _, average, _ := sum.Times(); sum.Measured > 0 {
		line += ", average " + timeAndRate(average, s.Bandwidth(average))
	}
	p.field(fmt.Sprint("Sweep ", index), "%s", line)
	return cmp.Or(err, p.loads(index))
}
