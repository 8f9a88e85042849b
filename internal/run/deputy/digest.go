package deputy

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"linktest/internal/run/control"
	"linktest/results"
)

// Digest is what a deputy reports of a step.
type Digest struct {
	Times  Times
	Packed []byte         // the cells for the launcher to save
	Others []control.Part // the replies that are in neither
}

// Open decodes what a Deputy has condensed.
func Open(d control.Digest) (digest Digest) {
	_ = control.Decode(d.Body, &digest)
	return digest
}

// Times sums up the means of measured cells.
type Times struct {
	Count         int
	Min, Max, Sum float64
}

// Add counts a cell's mean.
func (t *Times) Add(mean float64) { t.Merge(Times{Count: 1, Min: mean, Max: mean, Sum: mean}) }

// Merge counts the cells of another sum.
func (t *Times) Merge(other Times) {
	switch {
	case other.Count == 0:
	case t.Count == 0:
		*t = other
	default:
		*t = Times{t.Count + other.Count, min(t.Min, other.Min), max(t.Max, other.Max), t.Sum + other.Sum}
	}
}

// Range returns the least, the average and the greatest, or NaNs if no cell was counted.
func (t *Times) Range() (lowest, average, highest float64) {
	if t.Count == 0 {
		return math.NaN(), math.NaN(), math.NaN()
	}
	return t.Min, t.Sum / float64(t.Count), t.Max
}

// A packed cell is five 32-bit words (rank, partner, samples, label, resent) and four times.
// This is by hand because reading it is all the launcher does for a cell, and reflection takes ten times as long.
const (
	wordBytes   = 4
	timeBytes   = 8
	packedBytes = 5*wordBytes + 4*timeBytes
)

func (d *Digest) pack(from int32, c results.Cell) {
	for _, word := range [...]uint32{uint32(from), uint32(c.To), uint32(c.Samples), c.Label,
		math.Float32bits(c.Resent)} {
		d.Packed = binary.LittleEndian.AppendUint32(d.Packed, word)
	}
	for _, seconds := range [...]float64{c.Mean, c.StdDev, c.Min, c.Max} {
		d.Packed = binary.LittleEndian.AppendUint64(d.Packed, math.Float64bits(seconds))
	}
}

// Cells yields the packed cells as those of a step, each with the rank that started it.
func (d *Digest) Cells(pass, step int32) iter.Seq2[int32, results.Cell] {
	return func(yield func(int32, results.Cell) bool) {
		for packed := range slices.Chunk(d.Packed, packedBytes) {
			word := func(i int) uint32 { return binary.LittleEndian.Uint32(packed[i*wordBytes:]) }
			seconds := func(i int) float64 {
				return math.Float64frombits(binary.LittleEndian.Uint64(packed[5*wordBytes+i*timeBytes:]))
			}
			cell := results.Cell{To: int32(word(1)), Pass: pass, Step: step, Status: results.OK,
				Samples: int32(word(2)), Label: word(3), Resent: math.Float32frombits(word(4)),
				Mean: seconds(0), StdDev: seconds(1), Min: seconds(2), Max: seconds(3)}
			if !yield(int32(word(0)), cell) {
				return
			}
		}
	}
}
