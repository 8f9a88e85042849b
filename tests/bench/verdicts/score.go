package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Runs of a row of weight 1. The healthy rows add up to more than 10,000.
const (
	healthyRuns     = 240
	faultyRuns      = 60
	curveRuns       = 50
	sensitivityRuns = 600
)

// scorer runs the rows that were asked for, and prints them as they finish.
type scorer struct {
	out    io.Writer
	only   *regexp.Regexp
	seed   uint64
	runs   int // of each row; 0 for its usual number
	misses bool

	total   tally
	targets []target
}

// target is one thing that the check must reach.
type target struct {
	demand, figure string
	met            bool
}

func (s *scorer) demand(demand string, met bool, format string, figures ...any) {
	s.targets = append(s.targets, target{demand, fmt.Sprintf(format, figures...), met})
}

// repeat runs a trial for each seed, on all cores.
func (s *scorer) repeat(runs int, one func(seed uint64) (*trial, error)) (*tally, error) {
	if s.runs > 0 {
		runs = s.runs
	}
	tallies, misses, errs := make([]tally, runs), make([]string, runs), make([]error, runs)
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(runs); i = taken.Add(1) - 1 {
				seed := s.seed + uint64(i)
				t, err := one(seed)
				if err != nil {
					errs[i] = err
					return
				}
				tallies[i] = t.tally
				if s.misses && len(t.mistakes) > 0 {
					misses[i] = t.explain(seed)
				}
			}
		})
	}
	workers.Wait()
	var sum tally
	for i := range tallies {
		sum.merge(&tallies[i])
		fmt.Fprint(s.out, misses[i])
	}
	return &sum, errors.Join(errs...)
}

const rowFormat = "%-38s %11v %11v %9v %9v %6v %7v %7v %7v\n"

func (s *scorer) printRow(name string, t *tally) {
	fmt.Fprintf(s.out, rowFormat, name, t.right, t.exact, t.held, t.unasked,
		t.fair.bad(), t.noticed.bad(), t.inconclusive.good, t.retests/t.right.all)
}

func (s *scorer) scoreKinds() error {
	fmt.Fprintf(s.out, rowFormat, "", "runs", "exact", "truth", "not asked", "sound", "falsely", "incon-", "retests")
	fmt.Fprintf(s.out, rowFormat, "planted", "right", "culprit", "held", "but found",
		"named", "healthy", "clusive", "a run")
	for _, kind := range scenarios() {
		if !s.only.MatchString(kind.name) {
			continue
		}
		runs := faultyRuns
		if kind.healthy {
			runs = healthyRuns
		}
		row, err := s.repeat(runs*kind.weight, func(seed uint64) (*trial, error) { return try(kind, seed) })
		if err != nil {
			return err
		}
		s.printRow(kind.name, row)
		s.total.merge(row)
	}
	if s.total.right.all > 0 {
		s.printRow("all", &s.total)
		s.demandOfKinds()
		s.scoreConfidence()
	}
	return nil
}

func (s *scorer) demandOfKinds() {
	t := &s.total
	for _, d := range []struct {
		demand string
		ratio  ratio
		share  float64
	}{
		{"no healthy run confirms a fault", t.unconfirmed, 1},
		{"98% of healthy runs with topology and retests are healthy", t.calledHealthy, 0.98},
		{"the exact culprit for 99% of faults that can be told apart", t.exact, 0.99},
		{"the truth among the alternatives for 99% of the others", t.held, 0.99},
		{"99.9% of all runs name no sound part", t.fair, 0.999},
		{"never healthy with twice the threshold crossed alone", t.noticed, 1},
	} {
		if d.ratio.all > 0 {
			s.demand(d.demand, d.ratio.share() >= d.share, "%v, %.2f%%", d.ratio, 100*d.ratio.share())
		}
	}
}

func (s *scorer) scoreConfidence() {
	const (
		judgedFrom  = 0.85
		enoughInBin = 20
		tolerance   = 0.1
	)
	fmt.Fprintf(s.out, "\n%-16s %8s %8s %s\n", "confidence from", "stated", "right", "findings")
	var judged int
	var worst float64
	for bin, from := range confidenceBins {
		correct := s.total.correct[bin]
		if correct.all == 0 {
			continue
		}
		stated := s.total.stated[bin] / float64(correct.all)
		fmt.Fprintf(s.out, "%-16.2f %8.3f %8.3f %v\n", from, stated, correct.share(), correct)
		if from >= judgedFrom && correct.all >= enoughInBin {
			judged += correct.all
			worst = max(worst, math.Abs(stated-correct.share()))
		}
	}
	if s.total.exact.all > 0 {
		s.demand("confidences from 0.85 are true to 0.1 in each bin", judged > 0 && worst <= tolerance,
			"off by %.3f at most, in %d findings", worst, judged)
	}
}

func (s *scorer) scoreCurves() error {
	const foundShare = 0.95
	for _, c := range curves {
		header, line := fmt.Sprintf("\n%-24s", "found when slower by"), fmt.Sprintf("%-24s", c)
		var points int
		for _, size := range curveSizes {
			kind := c.at(size)
			if !s.only.MatchString(kind.name) {
				continue
			}
			point, err := s.repeat(curveRuns, func(seed uint64) (*trial, error) { return tryDetection(kind, seed) })
			if err != nil {
				return err
			}
			points++
			header += fmt.Sprintf("%6.0f%%", 100*(size-1))
			line += fmt.Sprintf("%6.0f%%", 100*point.right.share())
			if c.threshold == fineThreshold && size == fineSize {
				demand := fmt.Sprintf("a 10%% %s is found at --threshold 5%%, in 95%% of runs", c.part)
				s.demand(demand, point.right.share() >= foundShare, "%v", point.right)
			}
		}
		if points > 0 {
			fmt.Fprintf(s.out, "%s\n%s\n", header, line)
		}
	}
	return nil
}

func (s *scorer) scoreSensitivity() error {
	if !s.only.MatchString("sensitivity") {
		return nil
	}
	t, err := s.repeat(sensitivityRuns, trySensitivity)
	kept := t.right.all > 0 && t.right.bad() == 0
	s.demand("a host as slow as the verdict says would show, shows", kept, "%v", t.right)
	return err
}

func (s *scorer) scoreScale() error {
	const allowed = 5 * time.Second
	if !s.only.MatchString("scale") {
		return nil
	}
	for _, collide := range []bool{false, true} {
		run, err := newLargeRun(collide)
		if err != nil {
			return err
		}
		took, named, err := run.check()
		if err != nil {
			return err
		}
		demand := "4,096 hosts with routes in 5 s"
		if collide {
			demand += ", with collisions"
		}
		s.demand(demand, took <= allowed && named, "%.1f s, cable named: %t", took.Seconds(), named)
	}
	return nil
}

// score prints everything, and says whether all targets were met.
func (s *scorer) score() (met bool, err error) {
	parts := []func() error{s.scoreKinds, s.scoreCurves, s.scoreSensitivity, s.scoreScale, s.scoreCover, s.scoreSpeed}
	for _, part := range parts {
		if err := part(); err != nil {
			return false, err
		}
	}
	fmt.Fprintln(s.out)
	met = true
	for _, t := range s.targets {
		word := "met"
		if !t.met {
			word, met = "MISSED", false
		}
		fmt.Fprintf(s.out, "%-7s%-60s %s\n", word, t.demand, t.figure)
	}
	return met, nil
}
