// Package synthetic writes result files of runs that never happened, with the noise of real ones.
package synthetic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"linktest/results"
	"linktest/sionfile"
)

// Plan describes a run of one sweep.
type Plan struct {
	Ranks      int // an even number
	Rounds     int // steps per pass; 0 for all
	Pairings   int // shuffled; 0 for one pass in the natural order
	Checkpoint int // steps between checkpoints; 0 for none
}

const ranksPerHost = 4

// Run returns the run as it stands before its first step.
func (p Plan) Run() *results.Run {
	run := &results.Run{
		Tool: "linktest", Version: "synthetic", Started: time.Now(),
		Settings: results.Settings{Rounds: p.Rounds, Pairings: p.Pairings, Buffers: 1},
		Ranks:    make([]results.Rank, p.Ranks),
		Sweeps: []results.Sweep{{
			Mode: "tcp", Kernel: results.Semidirectional, MessageBytes: 1 << 17, Messages: 100, Batch: 1,
			Devices: make([]results.Device, p.Ranks),
		}},
	}
	for rank := range run.Ranks {
		n, core := rank/ranksPerHost, rank%ranksPerHost
		if core == 0 {
			host := fmt.Sprintf("node%06d", n)
			run.Ranks[rank] = results.Rank{Host: host, Node: host, Place: fmt.Sprintf("spine.leaf%d.%s", n/32, host)}
			run.Sweeps[0].Devices[rank] = results.Device{Name: "data0", Address: fmt.Sprintf("10.%d.%d.%d", n>>16, n>>8&255, n&255), Rate: 12.5e9}
			continue
		}
		run.Ranks[rank], run.Sweeps[0].Devices[rank] = run.Ranks[rank-1], run.Sweeps[0].Devices[rank-1]
		run.Ranks[rank].Core = core
	}
	return run
}

// Cell returns the cell of a pair in a pass, the same at every call. Means scatter
// by 10% within three classes of distance; deviations, minima and maxima by a factor of 2, independently.
func Cell(from, to, pass int) results.Cell {
	source := rand.NewPCG(uint64(from)<<32|uint64(to), uint64(pass))
	random := rand.New(source)
	scatter := func(median, factor float64) float64 { return median * math.Exp(random.NormFloat64()*math.Log(factor)) }
	mean := scatter(14e-6, 1.1)
	switch {
	case from/ranksPerHost == to/ranksPerHost:
		mean *= 0.4
	case from/ranksPerHost/32 != to/ranksPerHost/32:
		mean *= 1.2
	}
	return results.Cell{
		To: int32(to), Pass: int32(pass), Samples: 100, Status: results.OK, Mean: mean,
		StdDev: mean * scatter(0.05, 2), Min: mean / (1 + scatter(0.05, 2)), Max: mean * (1 + scatter(0.4, 2)),
	}
}

// Write saves the run, and returns the number of its cells.
func (p Plan) Write(path string) (cells int64, err error) {
	w, err := sionfile.Create(path, p.Run(), false)
	if err != nil {
		return 0, err
	}
	rounds := p.Ranks - 1
	if p.Rounds > 0 {
		rounds = min(rounds, p.Rounds)
	}
	random := rand.New(rand.NewPCG(1, 2))
	seats := make([]int, p.Ranks)
	for i := range seats {
		seats[i] = i
	}
	for pass := range max(p.Pairings, 1) {
		if p.Pairings > 0 {
			seats = random.Perm(p.Ranks)
		}
		for round := range rounds {
			step := pass*rounds + round
			writeStep(w, seats, pass, step, round*(p.Ranks-1)/rounds)
			cells += int64(p.Ranks)
			if p.Checkpoint > 0 && (step+1)%p.Checkpoint == 0 {
				if err := w.Checkpoint(); err != nil {
					return 0, err
				}
			}
		}
	}
	return cells, w.Close(true, "")
}

// writeStep plays one round of a tournament in which the last seat stays and the others turn.
func writeStep(w *sionfile.Writer, seats []int, pass, index, round int) {
	last := len(seats) - 1
	var all results.Summary
	for seat, from := range seats {
		other := (2*round - seat + last) % last
		switch seat {
		case last:
			other = round
		case round:
			other = last
		}
		c := Cell(from, seats[other], pass)
		c.Step = int32(index)
		all.Add(c)
		w.Cell(0, from, c)
	}
	step := results.Step{Pass: pass, Pairing: pass, Start: 0.01 * float64(index), Duration: 0.009, Measured: len(seats)}
	step.Min, step.Avg, step.Max = all.Times()
	w.Step(0, step)
}
