// Report times `linktest report`, verdict included, on synthetic result files,
// and fails if a case misses its budget.
//
//	make build && go run ./tests/bench/report -keep /tmp/results
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"linktest/tests/synthetic"
)

// cost is what a report takes. In a budget, zero is no limit.
type cost struct{ seconds, cpuSeconds, mebibytes, megabytes float64 }

type benchmark struct {
	name, output string
	plan         synthetic.Plan
	budget       cost
}

func benchmarks() []benchmark {
	return []benchmark{
		{"4096", "report.pdf", synthetic.Plan{Ranks: 4096}, cost{seconds: 2, mebibytes: 256, megabytes: 3}},
		{"4096", "report.html", synthetic.Plan{Ranks: 4096}, cost{}},
		{"16384", "report.pdf", synthetic.Plan{Ranks: 16384, Checkpoint: 512}, cost{mebibytes: 512}},
		{"million", "report.pdf", synthetic.Plan{Ranks: 1 << 20, Rounds: 8}, cost{}},
	}
}

func main() {
	binary := flag.String("linktest", "bin/linktest", "the program to time")
	keep := flag.String("keep", "", "a folder in which the result files, about 2 GB, are kept for the next time")
	only := flag.String("cases", "4096,16384,million", "which to run")
	repeats := flag.Int("repeats", 3, "runs of each case; the one with the median time is shown")
	write := flag.Int("write", -1, "only write the result file of this case to the path that follows")
	flag.Parse()
	var err error
	if *write >= 0 {
		_, err = benchmarks()[*write].plan.Write(flag.Arg(0))
	} else {
		err = runAll(*binary, *keep, strings.Split(*only, ","), max(*repeats, 1))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func runAll(binary, dir string, names []string, repeats int) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "linktest-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	} else if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var missed []string
	fmt.Printf("%-8s %-12s %12s %8s %8s %10s %9s %8s\n", "ranks", "output", "cells", "wall s", "CPU s", "ns a cell", "peak MiB", "MB")
	for i, b := range benchmarks() {
		if !slices.Contains(names, b.name) {
			continue
		}
		input := filepath.Join(dir, b.name+".sion")
		if _, err := os.Stat(input); err != nil {
			// Another process writes it, because a child's peak memory starts at its parent's.
			if out, err := exec.Command(os.Args[0], "-write", fmt.Sprint(i), input).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
		}
		c, err := median(binary, input, filepath.Join(dir, b.name+"-"+b.output), repeats)
		if err != nil {
			return err
		}
		cells := b.plan.Ranks * (b.plan.Ranks - 1)
		if b.plan.Rounds > 0 {
			cells = b.plan.Ranks * b.plan.Rounds
		}
		fmt.Printf("%-8d %-12s %12d %8.2f %8.2f %10.1f %9.0f %8.2f\n",
			b.plan.Ranks, b.output, cells, c.seconds, c.cpuSeconds, c.seconds*1e9/float64(cells), c.mebibytes, c.megabytes)
		over := func(got, limit float64) bool { return limit > 0 && got > limit }
		if over(c.seconds, b.budget.seconds) || over(c.mebibytes, b.budget.mebibytes) || over(c.megabytes, b.budget.megabytes) {
			missed = append(missed, fmt.Sprintf("%s ranks, %+v", b.name, b.budget))
		}
	}
	if len(missed) > 0 {
		return fmt.Errorf("over budget: %s", strings.Join(missed, "; "))
	}
	return nil
}

func median(binary, input, output string, repeats int) (cost, error) {
	var costs []cost
	for range repeats {
		cmd, start := exec.Command(binary, "report", "-i", input, "-o", output), time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			return cost{}, fmt.Errorf("%v: %w: %s", cmd.Args, err, out)
		}
		took, state := time.Since(start), cmd.ProcessState
		info, err := os.Stat(output)
		if err != nil {
			return cost{}, err
		}
		peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		costs = append(costs, cost{took.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak, float64(info.Size()) / 1e6})
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
	return costs[len(costs)/2], nil
}
