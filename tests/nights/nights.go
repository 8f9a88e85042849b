// Package nights writes the results of nightly runs that never happened, with the noise of real ones.
package nights

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"time"

	"linktest/results"
	"linktest/sionfile"
)

// Cluster is hosts n0000, n0001 and so on, 16 on a leaf, whose pairs take 100 us for 1 MiB and 2 us for 8 B.
type Cluster struct {
	Hosts int
	Sizes []int64
	Seed  uint64

	// Noise is the deviation of the logarithm of a cell's time. Hosts differ by 1.5% for good and by a quarter
	// of Noise from night to night, as does the whole fabric. One night in a hundred a host is 6% slower.
	Noise float64

	Absent   func(night, host int) bool        // nil if none is
	Slowdown func(night, host int) float64     // nil for 1
	Adjust   func(night int, run *results.Run) // has the last word on a run before its cells; may be nil
}

// Name returns that of a night's file.
func Name(night int) string { return fmt.Sprintf("night-%03d.sion", night) }

// Run returns a night's run, with its cells.
func (c Cluster) Run(night int) *results.Run {
	const leafSize, hostSpread, disturbed, disturbance = 16, 0.015, 0.01, 1.06
	run := &results.Run{Tool: "linktest", Version: "synthetic", Complete: true,
		Started: time.Date(2025, time.January, 1+night, 2, 0, 0, 0, time.UTC)}
	tonight := c.random(uint64(night) + 1)
	common := math.Exp(tonight.NormFloat64() * c.Noise / 4)
	var numbers []int
	var factors []float64
	for host := range c.Hosts {
		if c.Absent != nil && c.Absent(night, host) {
			continue
		}
		factor := common * math.Exp(hostSpread*c.random(uint64(host+1)<<40).NormFloat64()+tonight.NormFloat64()*c.Noise/4)
		if tonight.Float64() < disturbed {
			factor *= disturbance
		}
		if c.Slowdown != nil {
			factor *= c.Slowdown(night, host)
		}
		name := fmt.Sprintf("n%04d", host)
		numbers, factors = append(numbers, host), append(factors, factor)
		run.Ranks = append(run.Ranks, results.Rank{Host: name, Node: name,
			Place: fmt.Sprintf("spine.leaf%d.%s", host/leafSize, name)})
	}
	for _, size := range c.Sizes {
		run.Sweeps = append(run.Sweeps, results.Sweep{Mode: "ibverbs", Kernel: results.Semidirectional,
			MessageBytes: size, Messages: 50, Batch: 1})
	}
	if c.Adjust != nil {
		c.Adjust(night, run)
	}
	run.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		random := c.random(uint64(night+1)<<40 | uint64(sweep)<<32 | uint64(from+1)<<12)
		for to := range run.Ranks {
			mean := 2e-6 + 98e-6*float64(run.Sweeps[sweep].MessageBytes)/(1<<20)
			if numbers[from]/leafSize != numbers[to]/leafSize {
				mean += 0.4e-6
			}
			mean *= max(factors[from], factors[to]) * math.Exp(c.Noise*random.NormFloat64())
			if to != from {
				dst = append(dst, results.Cell{To: int32(to), Step: results.Unknown, Status: results.OK, Samples: 50,
					Mean: mean, StdDev: mean / 50, Min: mean * 0.96, Max: mean * 1.1})
			}
		}
		return dst, nil
	}
	return run
}

func (c Cluster) random(use uint64) *rand.Rand {
	const golden = 0x9e3779b97f4a7c15 // spreads neighbouring numbers, which PCG alone does not
	return rand.New(rand.NewPCG((c.Seed+1)*golden, use*golden))
}

// Write saves the runs of so many nights in a folder.
func (c Cluster) Write(folder string, nights int) error {
	for night := range nights {
		if err := Save(filepath.Join(folder, Name(night)), c.Run(night)); err != nil {
			return err
		}
	}
	return nil
}

// Save writes a run with its cells.
func Save(path string, run *results.Run) error {
	w, err := sionfile.Create(path, run, false)
	if err != nil {
		return err
	}
	var row []results.Cell
	for sweep := range run.Sweeps {
		for from := range run.Ranks {
			if row, err = run.Cells(row[:0], sweep, from); err != nil {
				return err
			}
			for _, cell := range row {
				w.Cell(sweep, from, cell)
			}
		}
	}
	return w.Close(run.Complete, run.Stopped)
}
