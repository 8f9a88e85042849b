package legacy

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"linktest/results"
	"linktest/sionfile/internal/container"
)

// single rounds a time as LinkTest does.
func single(seconds float64) float64 { return float64(float32(seconds)) }

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}

// Write stores a sweep in a container, one row at a time. A cell without a result becomes 0.
func Write(file io.WriterAt, name string, run *results.Run, sweep int) error {
	s, ranks := &run.Sweeps[sweep], len(run.Ranks)
	if s.MessageBytes > math.MaxInt32 || s.Messages > math.MaxInt32 {
		return fmt.Errorf("the layout of LinkTest 1.2 cannot hold %d messages of %d bytes", s.Messages, s.MessageBytes)
	}
	settings, retests, err := describe(run, sweep)
	if err != nil {
		return err
	}
	packer := container.NewPacker(file, name, ranks)
	times, steps := make([]float64, ranks), make([]int32, ranks)
	var row []results.Cell
	for from, rank := range run.Ranks {
		if row, err = run.Row(row, sweep, from); err != nil {
			return err
		}
		clear(times)
		clear(steps)
		for _, c := range row {
			if c.Status != results.OK {
				continue
			}
			times[c.To] = single(c.Mean)
			if len(s.Steps) < ranks { // the layout counts steps up to N-1
				steps[c.To] = c.Step + 1
			}
		}
		h := rankHeader{Magic: [5]byte([]byte(magic)), Version: [3]int32{1, 2, 1}, Torus: [4]int32{int32(from)}}
		copy(h.Host[:len(h.Host)-1], rank.Host)
		parts := []any{&h, times, steps}
		if from == 0 {
			parts = append([]any{&h, &settings, times, steps}, retests...)
		}
		for _, part := range parts {
			if err := binary.Write(packer, binary.LittleEndian, part); err != nil {
				return err
			}
		}
		if err := packer.EndStream(); err != nil {
			return err
		}
	}
	return packer.Finish()
}

// describe returns what only rank 0 stores: the settings and the four columns of the retests.
func describe(run *results.Run, sweep int) (h runHeader, columns []any, err error) {
	s, ranks := &run.Sweeps[sweep], len(run.Ranks)
	h = runHeader{
		Messages: int32(max(s.Messages, 0)), MessageBytes: int32(s.MessageBytes), RanksPerTask: 1,
		Serial: flag(run.Settings.Serial), Mixed: flag(run.Settings.Pairings > 0), Major: 1,
	}
	retested := map[[2]int]float64{}
	for _, r := range s.Retests {
		if r.Purpose == results.Slowest && r.Cell.Status == results.OK {
			retested[[2]int{r.From, int(r.Cell.To)}] = r.Cell.Mean
		}
	}
	var (
		all     results.Summary
		row     []results.Cell
		retests []results.Retest
	)
	for from := range ranks {
		if row, err = run.Row(row, sweep, from); err != nil {
			return h, nil, err
		}
		for _, c := range row {
			c.Mean = single(c.Mean)
			if c.Status != results.OK || c.Mean == 0 {
				continue
			}
			all.Add(c)
			if again, ok := retested[[2]int{from, int(c.To)}]; ok {
				retests = append(retests, results.Retest{From: from, First: c.Mean, Cell: cell(c.To, 0, single(again))})
			}
		}
	}
	if all.Measured > 0 {
		h.Min, h.Mean, h.Max = all.Times()
	}
	slices.SortStableFunc(retests, func(a, b results.Retest) int { return cmp.Compare(b.First, a.First) })
	again, first, from, to := make([]float64, ranks), make([]float64, ranks), make([]int32, ranks), make([]int32, ranks)
	for i, r := range retests[:min(len(retests), ranks)] {
		again[i], first[i], from[i], to[i] = r.Cell.Mean, r.First, int32(r.From), r.Cell.To
	}
	return h, []any{again, first, from, to}, nil
}
