package session

import (
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"
	"time"

	"linktest/cgo"
	"linktest/internal/base/exit"
	"linktest/internal/base/units"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// A dry run measures nothing, so it estimates for a slow and a fast fabric.
const (
	slowRate, slowLatency = 10e9 / 8, 25e-6
	fastRate, fastLatency = 200e9 / 8, 1.5e-6
	stepOverhead          = 2e-3
)

// DryRun prints what a run would do with so many ranks on so many hosts.
func (s *Session) DryRun(w io.Writer, n, hosts int) error {
	p := s.Profile
	ranks := make([]results.Rank, n)
	for i := range ranks {
		ranks[i].Host = strconv.Itoa(i * hosts / n)
	}
	var lanes []plan.Lane
	for _, mode := range p.Modes {
		lane := plan.Lane{Mode: mode} // of auto, nothing is known yet
		if t, known := cgo.Find(mode); known {
			lane = plan.LaneOf(t, "")
		}
		lanes = append(lanes, lane)
	}
	work, err := plan.New(p, ranks, lanes)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	// The real run may have another folder, or another user.
	if _, err := planOutputs(p, "", time.Now(), nil); err != nil {
		fmt.Fprintf(w, "Here the run would be refused: %v\n\n", err)
	}
	from, to := work.Footprint()
	fmt.Fprintf(w, "%s on %s, each rank with %s of buffers\n\n", units.Count(n, "rank"), units.Count(hosts, "host"), units.Size(from+to))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "sweep\tmode\tkernel\tsize\tmessages\tsteps\tpairs\tbytes moved")
	var slow, fast float64
	for i, sweep := range work.Sweeps {
		steps, pairs := work.Steps(i)
		steps, pairs = steps*int64(p.Iterations), pairs*int64(p.Iterations)
		bytes := float64(pairs) * sweep.PairBytes()
		kernel, moved := string(sweep.Kernel), units.ByteScale(bytes).Format(bytes)
		messages := fmt.Sprintf("%d+%d", sweep.Warmup, sweep.Messages)
		if sweep.Bundled {
			kernel, messages, moved = string(sweep.Pattern), "for "+sweep.Window.String(), "at full rate"
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%d\t%d\t%s\n", i, lanes[sweep.Lane].Mode, kernel,
			units.Size(sweep.Bytes),
			messages, steps, pairs, moved)

		slow += float64(steps) * sweep.StepSeconds(plan.Pace{Message: slowLatency + float64(sweep.Bytes)/slowRate, Overhead: stepOverhead})
		fast += float64(steps) * sweep.StepSeconds(plan.Pace{Message: fastLatency + float64(sweep.Bytes)/fastRate, Overhead: stepOverhead})
	}
	if err := table.Flush(); err != nil {
		return err
	}
	about := func(seconds float64) time.Duration {
		return max(units.Duration(seconds), p.Runtime, time.Second).Round(time.Second)
	}
	fmt.Fprintf(w, "\nEstimate: %v at 200 Gbit/s, %v at 10 Gbit/s.\n", about(fast), about(slow))
	if p.Rails {
		fmt.Fprintln(w, "That is for one rail. The run counts the rails when it has the nodes, and takes so many times as long.")
	}
	if p.RailsTogether {
		fmt.Fprintln(w, "It then loads them together, and is refused if most hosts have only one.")
	}
	if p.Retests > 0 {
		bound := func(seconds float64) time.Duration {
			return work.RetestBound(units.Duration(seconds / float64(p.Iterations))).Round(time.Second)
		}
		fmt.Fprintf(w, "Retests and their traces add at most %v at 200 Gbit/s, %v at 10 Gbit/s.\n", bound(fast), bound(slow))
	}
	if p.Retests > 0 && p.Budget > 0 {
		kept := work.EndOfRetests() - work.EndOfSweeps()
		fmt.Fprintf(w, "They end within the budget, of which %v are kept for them.\n", kept.Round(time.Second))
	}
	if p.Budget > 0 && about(slow) > work.EndOfSweeps() {
		fmt.Fprintf(w, "To end within the budget of %v, the run will lower message counts, then coverage, once it has timed a step.\n", p.Budget)
	}
	return nil
}
