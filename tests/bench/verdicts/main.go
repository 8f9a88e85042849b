// Command verdicts scores the check. It simulates fabrics from link rates, delays and routes,
// plants faults, runs the retests that the check plans, and compares the verdict with the truth.
// It shares no code with the check. README.md gives the rules.
//
//	go run ./tests/bench/verdicts
//	go run ./tests/bench/verdicts -only '^cable' -seed 1 -runs 20 -misses
package main

import (
	"flag"
	"log"
	"os"
	"regexp"
	"runtime/debug"
)

// heldOutSeeds is the first of the seeds that the score is published for. Tune on lower ones.
const heldOutSeeds = 3_000_000

func main() {
	debug.SetGCPercent(400) // most runs are small, and all that they allocate is garbage
	log.SetFlags(0)
	s := scorer{out: os.Stdout}
	flag.Uint64Var(&s.seed, "seed", heldOutSeeds, "the first seed; tune on those below 1,000,000")
	flag.IntVar(&s.runs, "runs", 0, "runs of each row, in place of its usual number")
	flag.BoolVar(&s.misses, "misses", false, "print each wrong verdict with its setting and the truth")
	flag.IntVar(&retestRounds, "rounds", retestRounds, "rounds of retests at most")
	only := flag.String("only", "", "regular expression for the rows to run; also curve, sensitivity, "+
		"scale, largest and ^speed")
	file := flag.String("save", "", "write the first run of the first row to this result `file`, and print its verdict")
	flag.Parse()
	var err error
	s.only, err = regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	if *file != "" {
		if err := s.save(*file); err != nil {
			log.Fatal(err)
		}
		return
	}
	met, err := s.score()
	if err != nil {
		log.Fatal(err)
	}
	if !met {
		os.Exit(1)
	}
}
