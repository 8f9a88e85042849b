// Resultfile writes a synthetic result, reads it back, and prints what both cost.
//
//	go run ./tests/bench/resultfile -ranks 1000 -pairings 1 -checkpoint 1 /tmp/x.sion
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"syscall"
	"time"

	"linktest/sionfile"
	"linktest/tests/synthetic"
)

func main() {
	var plan synthetic.Plan
	flag.IntVar(&plan.Ranks, "ranks", 1000, "an even number of ranks")
	flag.IntVar(&plan.Rounds, "rounds", 0, "steps sampled per pass; 0 for all")
	flag.IntVar(&plan.Pairings, "pairings", 0, "shuffled pairings")
	flag.IntVar(&plan.Checkpoint, "checkpoint", 100, "steps between checkpoints")
	readOnly := flag.Bool("read", false, "only read the file")
	flag.Parse()
	if flag.NArg() != 1 || plan.Ranks < 2 || plan.Ranks%2 != 0 {
		log.Fatal("name the file to write, and an even number of ranks; -h lists the flags")
	}
	path := flag.Arg(0)
	if !*readOnly {
		measure("write", func() (int64, error) {
			cells, err := plan.Write(path)
			if err != nil {
				return 0, err
			}
			info, err := os.Stat(path)
			if err != nil {
				return 0, err
			}
			fmt.Printf("%d cells in %d bytes: %.2f bytes a cell\n", cells, info.Size(), float64(info.Size())/float64(cells))
			return cells, nil
		})
	}
	var file *sionfile.File
	measure("open", func() (cells int64, err error) {
		file, err = sionfile.Open(path)
		return 0, err
	})
	measure("read", func() (int64, error) {
		summary, err := file.Run.Summarize(0)
		return summary.Measured, err
	})
}

func measure(what string, work func() (cells int64, err error)) {
	before, _ := usage()
	cells, err := work()
	if err != nil {
		log.Fatal(err)
	}
	after, peak := usage()
	fmt.Printf("%-5s %7.3f s of CPU, peak so far %d MiB", what, (after - before).Seconds(), peak>>10)
	if cells > 0 {
		fmt.Printf(", %.1f ns a cell", float64(after-before)/float64(cells))
	}
	fmt.Println()
}

func usage() (cpu time.Duration, peakKiB int64) {
	var u syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
		log.Fatal(err)
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), u.Maxrss
}
