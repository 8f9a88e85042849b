package payload

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"linktest/results"
)

// A record of n cells is a u32 with one bit for each plane, then the planes in
// order. A plane is one byte of one column for all cells: n bytes if its bit
// is set, else the one byte that all cells share.
const (
	planeTo      = 0  // four planes each, lowest byte first: the zigzag difference from the cell before
	planePass    = 4  //
	planeStep    = 8  //
	planeSamples = 12 // four planes: the count itself
	planeStatus  = 16
	planeCause   = 17
	planeMean    = 18 // four planes: the upper half of the float64
	planeSpread  = 22 // two planes each for deviation/mean, mean/min-1 and max/mean-1: bits 17 to 30 of the float32
	planeCount   = 28
)

// packMean keeps 20 bits of mantissa, which is good to 4.8e-7.
func packMean(seconds float64) uint32 { return uint32((math.Float64bits(seconds) + 1<<31) >> 32) }

// packRatio keeps 6 bits of mantissa, which is good to 0.79%. As no ratio is
// negative, min <= mean <= max holds after rounding.
func packRatio(excess, base float64) (mantissa, exponent byte) {
	ratio := excess / base
	switch {
	case math.IsNaN(excess):
		return 0x20, 0xff
	case !(ratio > 0):
		return 0, 0
	}
	code := (math.Float32bits(float32(ratio)) + 1<<16) >> 17
	return byte(code & 0x3f), byte(code >> 6)
}

func unpackRatio(mantissa, exponent byte) float64 {
	return float64(math.Float32frombits(uint32(exponent)<<23 | uint32(mantissa&0x3f)<<17))
}

func zigzag(n int32) uint32 { return uint32(n<<1 ^ n>>31) }

// packCells returns the body of a record in scratch's memory.
func packCells(scratch []byte, cells []results.Cell) []byte {
	n := len(cells)
	body := slices.Grow(scratch[:0], 4+planeCount*n)[:4+planeCount*n]
	planes := body[4:]
	var before results.Cell
	for i := range cells {
		c := &cells[i]
		put := func(plane int, value uint32) {
			at := plane*n + i
			planes[at], planes[at+n], planes[at+2*n], planes[at+3*n] = byte(value), byte(value>>8), byte(value>>16), byte(value>>24)
		}
		put(planeTo, zigzag(c.To-before.To))
		put(planePass, zigzag(c.Pass-before.Pass))
		put(planeStep, zigzag(c.Step-before.Step))
		put(planeSamples, uint32(c.Samples))
		planes[planeStatus*n+i], planes[planeCause*n+i] = byte(c.Status), byte(c.Cause)
		put(planeMean, packMean(c.Mean))
		at := planeSpread*n + i
		planes[at], planes[at+n] = packRatio(c.StdDev, c.Mean)
		planes[at+2*n], planes[at+3*n] = packRatio(c.Mean-c.Min, c.Min)
		planes[at+4*n], planes[at+5*n] = packRatio(c.Max-c.Mean, c.Mean)
		before = *c
	}
	var varying uint32
	end := 4
	for p := range planeCount {
		plane := planes[p*n : (p+1)*n]
		if slices.Equal(plane[1:], plane[:n-1]) {
			plane = plane[:1]
		} else {
			varying |= 1 << p
		}
		end += copy(body[end:], plane)
	}
	binary.LittleEndian.PutUint32(body, varying)
	return body[:end]
}

// planeSizes returns the length of each plane in the body of a record of n cells.
func planeSizes(body []byte, n int) (sizes [planeCount]int, total int) {
	varying := binary.LittleEndian.Uint32(body)
	for p := range sizes {
		sizes[p] = 1 + (n-1)*int(varying>>p&1)
		total += sizes[p]
	}
	return sizes, total
}

// unpacker decodes records of cells. Its zero value is ready.
type unpacker struct {
	shared [planeCount][]byte // each a run of one byte, to stand in for a plane that does not vary
	next   []int32
	spare  []results.Cell
}

// unpack fills cells. Bytes after the planes are for later releases.
func (u *unpacker) unpack(cells []results.Cell, body []byte) error {
	if len(body) < 4 {
		return errMalformed
	}
	n := len(cells)
	sizes, total := planeSizes(body, n)
	if body = body[4:]; len(body) < total {
		return errMalformed
	}
	var planes [planeCount][]byte
	for p, size := range sizes {
		if planes[p], body = body[:size], body[size:]; size < n {
			planes[p] = u.repeat(p, planes[p][0], n)
		}
	}
	// A tile of cells stays in the first-level cache while the columns pass over it.
	const tile = 256
	var to, pass, step int32
	for at := 0; at < n; at += tile {
		some := cells[at:min(n, at+tile)]
		to = sumColumn(some, &planes, planeTo, at, to, func(c *results.Cell, v int32) { c.To = v })
		pass = sumColumn(some, &planes, planePass, at, pass, func(c *results.Cell, v int32) { c.Pass = v })
		step = sumColumn(some, &planes, planeStep, at, step, func(c *results.Cell, v int32) { c.Step = v })
		unpackCounts(some, &planes, at)
		unpackTimes(some, &planes, at)
	}
	return nil
}

func (u *unpacker) repeat(plane int, value byte, n int) []byte {
	run := u.shared[plane]
	if len(run) > 0 && run[0] != value {
		run = run[:0]
	}
	for len(run) < n {
		run = append(run, value)
	}
	u.shared[plane] = run
	return run[:n]
}

func sumColumn(cells []results.Cell, planes *[planeCount][]byte, first, at int, sum int32, set func(*results.Cell, int32)) int32 {
	n := len(cells)
	b0, b1, b2, b3 := planes[first][at:][:n], planes[first+1][at:][:n], planes[first+2][at:][:n], planes[first+3][at:][:n]
	for i := range cells {
		z := uint32(b0[i]) | uint32(b1[i])<<8 | uint32(b2[i])<<16 | uint32(b3[i])<<24
		sum += int32(z>>1) ^ -int32(z&1)
		set(&cells[i], sum)
	}
	return sum
}

func unpackCounts(cells []results.Cell, planes *[planeCount][]byte, at int) {
	plane := func(p int) []byte { return planes[p][at:][:len(cells)] }
	b0, b1, b2, b3 := plane(planeSamples), plane(planeSamples+1), plane(planeSamples+2), plane(planeSamples+3)
	status, cause := plane(planeStatus), plane(planeCause)
	for i := range cells {
		c := &cells[i]
		c.Samples = int32(uint32(b0[i]) | uint32(b1[i])<<8 | uint32(b2[i])<<16 | uint32(b3[i])<<24)
		c.Status, c.Cause = results.Status(status[i]), results.Cause(cause[i])
	}
}

func unpackTimes(cells []results.Cell, planes *[planeCount][]byte, at int) {
	plane := func(p int) []byte { return planes[p][at:][:len(cells)] }
	b0, b1, b2, b3 := plane(planeMean), plane(planeMean+1), plane(planeMean+2), plane(planeMean+3)
	for i := range cells {
		cells[i].Mean = math.Float64frombits(uint64(b0[i])<<32 | uint64(b1[i])<<40 | uint64(b2[i])<<48 | uint64(b3[i])<<56)
	}
	dm, de := plane(planeSpread), plane(planeSpread+1)
	lm, le := plane(planeSpread+2), plane(planeSpread+3)
	hm, he := plane(planeSpread+4), plane(planeSpread+5)
	for i := range cells {
		c := &cells[i]
		c.StdDev = c.Mean * unpackRatio(dm[i], de[i])
		c.Min = c.Mean / (1 + unpackRatio(lm[i], le[i]))
		c.Max = c.Mean * (1 + unpackRatio(hm[i], he[i]))
	}
}

func byPartner(a, b results.Cell) int {
	if a.To != b.To {
		return cmp.Compare(a.To, b.To)
	}
	return cmp.Compare(a.Pass, b.Pass)
}

func ordered(cells []results.Cell) bool {
	for i := 1; i < len(cells); i++ {
		if a, b := &cells[i-1], &cells[i]; a.To > b.To || a.To == b.To && a.Pass > b.Pass {
			return false
		}
	}
	return true
}

// order sorts valid cells by partner, then pass. A dense row is sorted by counting.
func (u *unpacker) order(cells []results.Cell, ranks int) {
	if ordered(cells) {
		return
	}
	if len(cells) >= ranks/32 {
		u.spare = append(u.spare[:0], cells...)
		u.next = slices.Grow(u.next[:0], ranks+1)[:ranks+1]
		clear(u.next)
		for i := range cells {
			u.next[cells[i].To+1]++
		}
		for to := range ranks {
			u.next[to+1] += u.next[to]
		}
		for i := range u.spare {
			next := &u.next[u.spare[i].To]
			cells[*next] = u.spare[i]
			*next++
		}
		if ordered(cells) {
			return
		}
	}
	slices.SortStableFunc(cells, byPartner)
}

// Valid reports whether rank from can have stored a cell in a run of so many ranks.
func Valid(c *results.Cell, from, ranks int) bool {
	timed := c.Status == results.OK || c.Samples > 0
	return uint(c.To) < uint(ranks) && int(c.To) != from && c.Pass >= 0 && c.Samples >= results.Unknown &&
		(c.Status == results.OK || c.Status == results.Failed) && (!timed || c.Mean >= 0 && c.Mean <= math.MaxFloat32)
}
