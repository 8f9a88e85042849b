package results_test

import (
	"fmt"
	"log"

	"linktest/results"
	"linktest/sionfile"
)

// Rows are read one at a time into the same memory, so any size of run fits.
func ExampleRun_Row() {
	file, err := sionfile.Open("../sionfile/testdata/linktest-1.2/n8-net-slow-node06.sion")
	if err != nil {
		log.Fatal(err)
	}
	run := file.Run
	var row []results.Cell
	for from, rank := range run.Ranks {
		if row, err = run.Row(row, 0, from); err != nil {
			log.Fatal(err)
		}
		var summary results.Summary
		summary.Add(row...)
		if fastest, _, _ := summary.Times(); run.Sweeps[0].Bandwidth(fastest) < 20<<20 {
			fmt.Println(rank.Host, "is slow with every partner")
		}
	}
	file.Close()
	// Output: node06 is slow with every partner
}
