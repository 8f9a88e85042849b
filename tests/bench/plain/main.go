// Command plain scores the check on runs with no physics, which package linktest/tests/plain simulates.
// It exits with status 1 if a verdict is wrong.
//
//	go run ./tests/bench/plain -peer bin/release/linktest-1.0.0
//	go run ./tests/bench/plain -only cable -seed 1 -runs 20 -misses
//	go run ./tests/bench/plain -only cable -seed 7 -save run.sion
package main

import (
	"flag"
	"log"
	"os"
	"regexp"
)

const (
	heldOutSeeds = 1_000_000 // the first that the score is published for
	defaultRuns  = 100
)

func main() {
	log.SetFlags(0)
	s := scorer{out: os.Stdout}
	flag.Uint64Var(&s.seed, "seed", heldOutSeeds, "the first seed; tune on those below the default")
	flag.Uint64Var(&s.runs, "runs", defaultRuns, "runs of each row")
	flag.BoolVar(&s.misses, "misses", false, "print each wrong verdict with its setting and the truth")
	flag.StringVar(&s.peer, "peer", "", "another linktest `program`; print each run in which it does better")
	flag.TextVar(&s.only, "only", regexp.MustCompile(""), "regular expression for the rows to run")
	file := flag.String("save", "", "write the first run of the first row to this result `file`, and print its verdict")
	flag.Parse()
	var err error
	if *file != "" {
		err = s.save(*file)
	} else {
		err = s.score()
	}
	if err != nil {
		log.Fatal(err)
	}
}
