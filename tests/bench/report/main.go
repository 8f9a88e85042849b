// Report times `linktest report`, verdict included, on synthetic result files,
// in turns with a peer, and prints the ratios.
//
//	make bench-report
//	go run ./tests/bench/report -cases 4096 -keep /tmp/results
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

// cost is what a report takes.
type cost struct{ seconds, cpuSeconds, mebibytes, megabytes float64 }

type benchmark struct {
	name, output string
	plan         synthetic.Plan
}

func benchmarks() []benchmark {
	return []benchmark{
		{"4096", "report.pdf", synthetic.Plan{Ranks: 4096}},
		{"4096", "report.html", synthetic.Plan{Ranks: 4096}},
		{"16384", "report.pdf", synthetic.Plan{Ranks: 16384, Checkpoint: 512}},
		{"million", "report.pdf", synthetic.Plan{Ranks: 1 << 20, Rounds: 8}},
	}
}

func main() {
	binary := flag.String("linktest", "bin/linktest", "the program to time")
	peer := flag.String("peer", "bin/release/linktest-1.0.0", "the program to compare it with")
	keep := flag.String("keep", "", "a folder in which the result files, about 2 GB, are kept for the next time")
	only := flag.String("cases", "4096,16384,million", "which to run")
	repeats := flag.Int("repeats", 3, "runs of each case; the one with the median time is shown")
	write := flag.Int("write", -1, "only write the result file of this case to the path that follows")
	flag.Parse()
	var err error
	if *write >= 0 {
		_, err = benchmarks()[*write].plan.Write(flag.Arg(0))
	} else {
		err = runAll([]string{*binary, *peer}, *keep, strings.Split(*only, ","), max(*repeats, 1))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func runAll(programs []string, dir string, names []string, repeats int) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "linktest-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	} else if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	fmt.Printf("%-8s %-12s %8s %8s %9s %8s   of the peer's: %5s %5s %7s\n",
		"ranks", "output", "wall s", "CPU s", "peak MiB", "MB", "wall", "CPU", "memory")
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
		costs, err := medians(programs, input, filepath.Join(dir, b.name+"-"+b.output), repeats)
		if err != nil {
			return err
		}
		own, peer := costs[0], costs[1]
		fmt.Printf("%-8d %-12s %8.2f %8.2f %9.0f %8.2f %22.2f %5.2f %7.2f\n",
			b.plan.Ranks, b.output, own.seconds, own.cpuSeconds, own.mebibytes, own.megabytes,
			own.seconds/peer.seconds, own.cpuSeconds/peer.cpuSeconds, own.mebibytes/peer.mebibytes)
	}
	return nil
}

// medians runs the programs in turns and returns, for each, its run with the median time.
func medians(programs []string, input, output string, repeats int) ([]cost, error) {
	runs := make([][]cost, len(programs))
	for range repeats {
		for i, program := range programs {
			c, err := measure(program, input, output)
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], c)
		}
	}
	var middle []cost
	for _, costs := range runs {
		slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
		middle = append(middle, costs[len(costs)/2])
	}
	return middle, nil
}

func measure(program, input, output string) (cost, error) {
	cmd := exec.Command(program, "report", "-i", input, "-o", output)
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return cost{}, fmt.Errorf("%v: %w: %s", cmd.Args, err, out)
	}
	took := time.Since(start)
	info, err := os.Stat(output)
	if err != nil {
		return cost{}, err
	}
	state := cmd.ProcessState
	return cost{
		seconds:    took.Seconds(),
		cpuSeconds: (state.UserTime() + state.SystemTime()).Seconds(),
		mebibytes:  float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
		megabytes:  float64(info.Size()) / 1e6,
	}, nil
}
