// Command verdicts scores the check. It simulates fabrics from link rates, delays
// and forwarding tables, plants a fault, runs the retests that the check plans,
// and counts how often exactly the culprit is named. It shares no code with the check.
//
//	go run ./tests/bench/verdicts
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"text/tabwriter"

	"linktest/diagnose"
	"linktest/internal/verdict"
)

func main() {
	first := flag.Uint64("seed", 2_000_000, "the first seed; the rules were worked out on lower ones")
	runs := flag.Int("runs", 50, "runs of each kind")
	healthy := flag.Int("healthy", 1000, "runs of the kind healthy")
	minHosts := flag.Int("min-hosts", 16, "the smallest fabric, a power of two")
	maxHosts := flag.Int("max-hosts", 256, "the largest fabric, a power of two up to 4096")
	only := flag.String("only", "", "regular expression for the kinds to run")
	misses := flag.Bool("misses", false, "print each wrong verdict in full")
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "planted\truns\tright\tanother named\tinconclusive\tretests a run\tby the 93% rule")
	var faults, named, falseAlarms int
	for _, s := range scenarios() {
		if !pattern.MatchString(s.name) {
			continue
		}
		n := *runs
		if s.name == "healthy" {
			n = *healthy
		}
		var right, wrong, open, retests, byRule int
		for seed := *first; seed < *first+uint64(n); seed++ {
			t, err := try(s, seed, *minHosts, *maxHosts)
			if err != nil {
				log.Fatalf("%s, seed %d: %v", s.name, seed, err)
			}
			right, byRule = right+count(t.right()), byRule+count(t.matches(t.byRule))
			wrong, retests = wrong+count(t.accuses()), retests+t.retests
			open += count(t.result.Verdict == diagnose.Inconclusive)
			if len(t.want) == 0 {
				falseAlarms += count(len(t.got) > 0)
			} else if !s.masked {
				faults, named = faults+1, named+count(t.right())
			}
			if !t.right() || t.result.Verdict == diagnose.Inconclusive {
				fmt.Fprintf(os.Stderr, "%s, seed %d (%s): want %.200s, got %.200s, %s\n", s.name, seed, t.setting, fmt.Sprint(t.want), fmt.Sprint(t.got), t.result.Verdict)
				if *misses {
					_ = verdict.Write(os.Stderr, t.result)
				}
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\n", s.name, n, right, wrong, open, retests/max(n, 1), byRule)
	}
	if err := table.Flush(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("\n%d of %d runs with a fault named exactly (without the pair under congestion); %d runs without one called faulty\n", named, faults, falseAlarms)
	if named*100 < faults*98 || falseAlarms > 0 {
		os.Exit(1)
	}
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}
