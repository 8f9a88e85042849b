package payload

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"linktest/results"
)

// A record of n cells is a u32 with one bit for each plane, then the planes in
// order. A plane is one byte of one column for all cells: n bytes if its bit
// is set, else the one byte that all cells share. Low bytes come first.
const (
	planeTo      = 0  // 4 planes: the zigzag difference from the cell before
	planePass    = 4  // likewise
	planeStep    = 8  // likewise
	planeSamples = 12 // 4 planes
	planeStatus  = 16
	planeCause   = 17
	planeMean    = 18 // 4 planes: the upper half of the float64
	planeRatios  = 22 // 3 planes: the low 8 bits of the codes of deviation/mean, mean/min-1 and max/mean-1
	planeScales  = 25 // 2 planes: the high 4 bits of the first two codes, then of the third
	planeLabel   = 27 // 4 planes. A record may end before them, if no cell has a label or resent a packet.
	planeResent  = 31
	planeCount   = 32
)

// The code of a share of resent packets counts twelfths of an octave, which is good to 3%.
// The highest stands for all packets, 1 for 4.2e-7 or less, and 0 for none.
const (
	resentSteps = 12
	resentAll   = 255
)

func packResent(share float32) byte {
	if !(share > 0) {
		return 0
	}
	return byte(min(max(math.Round(resentAll+resentSteps*math.Log2(float64(share))), 1), resentAll))
}

var resentShares = sync.OnceValue(func() (shares *[resentAll + 1]float32) {
	shares = new([resentAll + 1]float32)
	for code := 1; code <= resentAll; code++ {
		shares[code] = float32(math.Exp2(float64(code-resentAll) / resentSteps))
	}
	return shares
})

// A ratio's code has 6 bits of exponent and 6 of mantissa, which is good to 0.78%.
// As no ratio is negative, min <= mean <= max holds after rounding.
const (
	ratioShift    = 52 - 6
	ratioBias     = (1023 - 32) << 6 // code 0 would be 2^-32, and stands for 0
	ratioInfinite = 1<<12 - 2
	ratioUnknown  = 1<<12 - 1
)

// packMean keeps 20 bits of mantissa, which is good to 4.8e-7.
func packMean(seconds float64) uint32 { return uint32((math.Float64bits(seconds) + 1<<31) >> 32) }

func packRatio(excess, base float64) int {
	ratio := excess / base
	switch {
	case math.IsNaN(excess):
		return ratioUnknown
	case !(ratio > 0):
		return 0
	}
	return min(max(int((math.Float64bits(ratio)+1<<(ratioShift-1))>>ratioShift)-ratioBias, 0), ratioInfinite)
}

// factors holds, for each code, what turns the mean into the deviation and into the minimum.
type factors [ratioUnknown + 1]struct{ ratio, below float64 }

var ratioFactors = sync.OnceValue(func() *factors {
	f := new(factors)
	for code := 1; code < ratioInfinite; code++ {
		f[code].ratio = math.Float64frombits(uint64(code+ratioBias) << ratioShift)
	}
	f[ratioInfinite].ratio, f[ratioUnknown].ratio = math.Inf(1), math.NaN()
	for code := range f {
		f[code].below = 1 / (1 + f[code].ratio)
	}
	return f
})

func zigzag(n int32) uint32   { return uint32(n<<1 ^ n>>31) }
func unzigzag(z uint32) int32 { return int32(z>>1) ^ -int32(z&1) }

// tile is the planes of 256 cells. It fits the first-level cache, and needs no bounds checks.
type tile [planeCount][tileCells]byte

const tileCells = 256

func (t *tile) put(plane int, i uint8, value uint32) {
	t[plane][i], t[plane+1][i], t[plane+2][i], t[plane+3][i] = byte(value), byte(value>>8), byte(value>>16), byte(value>>24)
}

func (t *tile) low(plane int, i uint8) uint32 { return uint32(t[plane][i]) | uint32(t[plane+1][i])<<8 }
func (t *tile) get(plane int, i uint8) uint32 { return t.low(plane, i) | t.low(plane+2, i)<<16 }

// pack returns the body of a record in scratch's memory.
func (t *tile) pack(scratch []byte, cells []results.Cell) []byte {
	n := len(cells)
	body := slices.Grow(scratch[:0], 4+planeCount*n)[:4+planeCount*n]
	planes := body[4:]
	before, stored := new(results.Cell), planeLabel
	for at := 0; at < n; at += tileCells {
		some := cells[at:min(n, at+tileCells)]
		for index := range some {
			c, i := &some[index], uint8(index)
			t.put(planeTo, i, zigzag(c.To-before.To))
			t.put(planePass, i, zigzag(c.Pass-before.Pass))
			t.put(planeStep, i, zigzag(c.Step-before.Step))
			t.put(planeSamples, i, uint32(c.Samples))
			t[planeStatus][i], t[planeCause][i] = byte(c.Status), byte(c.Cause)
			t.put(planeMean, i, packMean(c.Mean))
			deviation, below, above := packRatio(c.StdDev, c.Mean), packRatio(c.Mean-c.Min, c.Min), packRatio(c.Max-c.Mean, c.Mean)
			t[planeRatios][i], t[planeRatios+1][i], t[planeRatios+2][i] = byte(deviation), byte(below), byte(above)
			t[planeScales][i], t[planeScales+1][i] = byte(deviation>>8|below>>8<<4), byte(above>>8)
			t.put(planeLabel, i, c.Label)
			t[planeResent][i] = packResent(c.Resent)
			if c.Label != 0 || c.Resent > 0 {
				stored = planeCount
			}
			before = c
		}
		for p := range t {
			copy(planes[p*n+at:], t[p][:len(some)])
		}
	}
	var varying uint32
	end := 4
	for p := range stored {
		plane := planes[p*n : (p+1)*n]
		if bytes.Equal(plane[1:], plane[:n-1]) {
			plane = plane[:1]
		} else {
			varying |= 1 << p
		}
		end += copy(body[end:], plane)
	}
	binary.LittleEndian.PutUint32(body, varying)
	return body[:end]
}

// planeSizes returns the length of each plane in the body of a record of n cells; 0 for one that it lacks.
func planeSizes(body []byte, n int) (sizes [planeCount]int, total int) {
	varying := binary.LittleEndian.Uint32(body)
	for p := range sizes {
		if p == planeLabel && 4+total == len(body) && varying>>p == 0 {
			break
		}
		sizes[p] = 1 + (n-1)*int(varying>>p&1)
		total += sizes[p]
	}
	return sizes, total
}

// bounds is what the cells of a row must keep to.
type bounds struct{ from, ranks, steps int32 }

func (b bounds) partner(to int32) bool { return uint32(to) < uint32(b.ranks) && to != b.from }

// step returns Unknown for a step that the journal lacks.
func (b bounds) step(index int32) int32 {
	if uint32(index) >= uint32(b.steps) {
		return results.Unknown
	}
	return index
}

// unpack fills cells, and reports whether they are in order. Bytes after the planes are for later releases.
func (t *tile) unpack(cells []results.Cell, body []byte, b bounds) (sorted bool, err error) {
	if len(body) < 4 {
		return false, errMalformed
	}
	n := len(cells)
	sizes, total := planeSizes(body, n)
	body = body[4:]
	if len(body) < total {
		return false, errMalformed
	}
	var planes [planeCount][]byte
	for p, size := range sizes {
		planes[p], body = body[:size], body[size:]
		row := t[p][:min(n, tileCells)]
		switch size {
		case 0:
			clear(row)
		case 1:
			for i := range row {
				row[i] = planes[p][0]
			}
		}
	}
	const mayVary = 3<<planeTo | 3<<planeStep
	plain := true // only the low 16 bits of partner and step differ, as in most rows
	for p := range planeStatus {
		plain = plain && (mayVary>>p&1 != 0 || sizes[p] == 1 && (p >= planeSamples || planes[p][0] == 0))
	}
	d := differences{sorted: true}
	for at := 0; at < n; at += tileCells {
		for p, plane := range &planes {
			if len(plane) > 1 {
				copy(t[p][:], plane[at:])
			}
		}
		some := cells[at:min(n, at+tileCells)]
		if plain && !t.unpackPlainCounts(some, &d, b) || !plain && !t.unpackCounts(some, &d, b) || !t.unpackTimes(some) {
			return false, errMalformed
		}
	}
	return d.sorted, nil
}

// differences is the state of summing the columns that are stored as differences.
type differences struct {
	to, pass, step int32
	sorted         bool
}

func (t *tile) unpackCounts(cells []results.Cell, d *differences, b bounds) (valid bool) {
	for index := range cells {
		c, i := &cells[index], uint8(index)
		to, pass := unzigzag(t.get(planeTo, i)), unzigzag(t.get(planePass, i))
		d.to, d.pass, d.step = d.to+to, d.pass+pass, d.step+unzigzag(t.get(planeStep, i))
		d.sorted = d.sorted && (to > 0 || to == 0 && pass >= 0)
		c.To, c.Pass, c.Step, c.Samples = d.to, d.pass, b.step(d.step), int32(t.get(planeSamples, i))
		if !b.partner(c.To) || c.Pass < 0 || c.Samples < results.Unknown {
			return false
		}
	}
	return true
}

func (t *tile) unpackPlainCounts(cells []results.Cell, d *differences, b bounds) (valid bool) {
	to, step, samples, signs := d.to, d.step, int32(t.get(planeSamples, 0)), uint32(0)
	for index := range cells {
		c, i := &cells[index], uint8(index)
		z := t.low(planeTo, i)
		to, step, signs = to+unzigzag(z), step+unzigzag(t.low(planeStep, i)), signs|z
		c.To, c.Pass, c.Step, c.Samples = to, 0, b.step(step), samples
		if !b.partner(to) {
			return false
		}
	}
	d.to, d.step, d.sorted = to, step, d.sorted && signs&1 == 0
	return samples >= results.Unknown
}

func (t *tile) unpackTimes(cells []results.Cell) (valid bool) {
	f, resent := ratioFactors(), resentShares()
	for index := range cells {
		c, i := &cells[index], uint8(index)
		code := t.get(planeMean, i)
		mean, scales := math.Float64frombits(uint64(code)<<32), uint(t[planeScales][i])
		c.Status, c.Cause, c.Mean = results.Status(t[planeStatus][i]), results.Cause(t[planeCause][i]), mean
		c.StdDev = mean * f[uint(t[planeRatios][i])|scales&15<<8].ratio
		c.Min = mean * f[uint(t[planeRatios+1][i])|scales>>4<<8].below
		c.Max = mean * (1 + f[uint(t[planeRatios+2][i])|uint(t[planeScales+1][i])&15<<8].ratio)
		c.Label, c.Resent = t.get(planeLabel, i), resent[t[planeResent][i]]
		c.Tail = nil
		if (c.Status != results.OK || code > maxMeanCode) && !validOutcome(c) {
			return false
		}
	}
	return true
}

// A mean is at most 2^32 seconds, so that sums of means are finite.
const (
	maxMean     = 1 << 32
	maxMeanCode = (1023 + 32) << 20
)

func validOutcome(c *results.Cell) bool {
	if c.Status == results.Failed && c.Samples <= 0 {
		return true
	}
	return (c.Status == results.OK || c.Status == results.Failed) && c.Mean >= 0 && c.Mean <= maxMean
}

// Valid reports whether rank from can store a cell in a run of so many ranks.
func Valid(c *results.Cell, from, ranks int) bool {
	return uint(c.To) < uint(ranks) && int(c.To) != from && c.Pass >= 0 && c.Samples >= results.Unknown && validOutcome(c)
}
