package sionfile_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"linktest/results"
	"linktest/sionfile"
)

func ExampleOpen() {
	file, err := sionfile.Open("testdata/linktest-1.2/n4-alltoall.sion")
	if err != nil {
		log.Fatal(err)
	}
	run := file.Run
	cells, err := run.Row(nil, 0, 2)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range cells {
		fmt.Printf("%s to %s: %.0f us\n", run.Ranks[2].Host, run.Ranks[c.To].Host, c.Mean*1e6)
	}
	file.Close()
	// Output:
	// node02 to node01: 1222 us
	// node02 to node01: 634 us
	// node02 to node02: 620 us
}

func ExampleCreate() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	path := filepath.Join(dir, "run.sion")
	w, err := sionfile.Create(path, &results.Run{
		Ranks:  []results.Rank{{Host: "a"}, {Host: "b"}},
		Sweeps: []results.Sweep{{Mode: "tcp", Kernel: results.Semidirectional, MessageBytes: 8, Messages: 1}},
	}, false)
	if err != nil {
		log.Fatal(err)
	}
	w.Cell(0, 0, results.Cell{To: 1, Status: results.OK, Samples: 1, Mean: 5e-6, Min: 5e-6, Max: 5e-6})
	if err := w.Close(false, "interrupted"); err != nil {
		log.Fatal(err)
	}

	file, err := sionfile.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	summary, err := file.Run.Summarize(0)
	fmt.Println(summary.Measured, summary.Untested(2), file.Run.Stopped, err)
	file.Close()
	os.RemoveAll(dir)
	// Output: 1 1 interrupted <nil>
}
