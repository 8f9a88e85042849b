// Command peers sets linktest beside other tools. It runs each side in turn, pinned
// to the same two cores in a network namespace of its own, and prints the median of
// our time over theirs with its 95% interval. Below 1 we are faster.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"syscall"

	"gonum.org/v1/gonum/stat/distuv"

	"linktest/internal/base/stats"
	"linktest/internal/base/units"
)

func main() {
	log.SetFlags(0)
	binary := flag.String("linktest", "bin/linktest", "the program to measure")
	rounds := flag.Int("rounds", 15, "times that each side runs")
	only := flag.String("only", "", "a regular expression for the contests to run")
	against := flag.String("peer", "", "a regular expression for the peers to run")
	inside := flag.Bool("inside", false, "the namespace has been made")
	flag.Parse()
	if !*inside {
		enterNamespace()
	}
	b, err := newBench(*binary)
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(b.dir)
	printFloors()
	for _, c := range b.contests() {
		if regexp.MustCompile(*only).MatchString(c.name) {
			c.peers = slices.DeleteFunc(c.peers, func(p peer) bool { return !regexp.MustCompile(*against).MatchString(p.name) })
			if err := c.run(*rounds); err != nil {
				fmt.Println("  FAILED:", err)
			}
			fmt.Println("  a cache line now passes between the cores in", units.Time(handOff(b.cores)))
		}
	}
}

func enterNamespace() {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		log.Fatal(err)
	}
	argv := []string{"unshare", "--net", "sh", "-ec", `ip link set lo up; exec "$@"`, "sh", self, "-inside"}
	if os.Geteuid() != 0 {
		argv = slices.Insert(argv, 1, "--map-root-user")
	}
	log.Fatal(syscall.Exec(unshare, append(argv, os.Args[1:]...), os.Environ()))
}

// timing is one of our runs, in seconds.
type timing struct {
	mean float64
	best float64 // of three equal trials, for peers that print that
}

type peer struct {
	name    string
	program string // it is left out if this is not on PATH
	best    bool   // it prints its best trial, not its mean
	run     func() (float64, error)
}

type contest struct {
	name      string
	low, high float64 // the target for the ratio
	bytes     int64   // of a message, to state a bandwidth
	ours      func() (timing, error)
	peers     []peer
	around    func() (undo func(), err error)
}

func (c contest) run(rounds int) error {
	fmt.Printf("\n%s\n", c.name)
	c.peers = slices.DeleteFunc(c.peers, func(p peer) bool {
		_, err := exec.LookPath(p.program)
		if err != nil {
			fmt.Printf("  %-22s not on PATH\n", p.name)
		}
		return err != nil
	})
	if len(c.peers) == 0 {
		return nil
	}
	if c.around != nil {
		undo, err := c.around()
		if err != nil {
			return err
		}
		defer undo()
	}
	ours, theirs, ratios := make([][]float64, len(c.peers)), make([][]float64, len(c.peers)), make([][]float64, len(c.peers))
	for range rounds {
		own, err := c.ours()
		if err != nil {
			return err
		}
		for i, p := range c.peers {
			seconds, err := p.run()
			if err != nil {
				return err
			}
			mine := own.mean
			if p.best {
				mine = own.best
			}
			ours[i], theirs[i], ratios[i] = append(ours[i], mine), append(theirs[i], seconds), append(ratios[i], mine/seconds)
		}
	}
	worst := 0.0
	for i, p := range c.peers {
		ratio, low, high := median(ratios[i])
		worst = max(worst, ratio)
		statistic := "mean"
		if p.best {
			statistic = "best"
		}
		fmt.Printf("  %-22s %.3f (%.3f to %.3f)  %s: ours %s, theirs %s\n", p.name, ratio, low, high, statistic, c.show(ours[i]), c.show(theirs[i]))
	}
	outcome := "met"
	if worst > c.high || worst < c.low {
		outcome = "MISSED"
	}
	fmt.Printf("  against the best of them %.3f, target %.2f: %s\n", worst, c.high, outcome)
	return nil
}

func (c contest) show(times []float64) string {
	seconds, _, _ := median(times)
	if c.bytes < 1<<20 {
		return units.Time(seconds)
	}
	return units.Time(seconds) + " (" + units.Rate(float64(c.bytes)/seconds) + ")"
}

// median also returns the order statistics that enclose the true one with 95% confidence or more.
func median(values []float64) (middle, low, high float64) {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	k := 0
	for (distuv.Binomial{N: float64(n), P: 0.5}).CDF(float64(k+1)) <= 0.025 {
		k++
	}
	return stats.Median(sorted), sorted[k], sorted[n-1-k]
}
