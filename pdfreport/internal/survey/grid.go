package survey

import "math"

// MaxSide is the most blocks that a matrix has along a side. On A4 a block is
// then larger than a pixel at 72 dpi, so that a viewer cannot drop one.
const MaxSide = 256

// The values of a block that are not measurements. Worse is larger throughout.
const (
	Empty  float32 = -1
	Failed float32 = math.MaxFloat32
)

// Grid is a matrix in which each block of cells is reduced to its worst.
type Grid struct {
	Items           int       // ranks or hosts along a side
	Block           int       // items along a side of a block
	Side            int       // blocks along a side
	Values          []float32 // row by row
	Lowest, Highest float64   // over the cells, not the blocks; Lowest > Highest if there are none
	blockOf         []uint8   // by item; a division for each cell would be much of a survey's time
}

// NewGrid returns an empty grid.
func NewGrid(items int) *Grid {
	g := &Grid{Items: items, Block: max(1, (items+MaxSide-1)/MaxSide), Lowest: math.Inf(1), Highest: math.Inf(-1)}
	g.Side = (items + g.Block - 1) / g.Block
	g.Values, g.blockOf = make([]float32, g.Side*g.Side), make([]uint8, items)
	for i := range g.Values {
		g.Values[i] = Empty
	}
	for item := range g.blockOf {
		g.blockOf[item] = uint8(item / g.Block)
	}
	return g
}

// Measured reports whether any cell has a value.
func (g *Grid) Measured() bool { return g.Lowest <= g.Highest }

func (g *Grid) block(row, column int32, value float64) *float32 {
	if value < g.Lowest {
		g.Lowest = value
	}
	if value > g.Highest {
		g.Highest = value
	}
	return &g.Values[int(g.blockOf[row])*g.Side+int(g.blockOf[column])]
}

// Raise records a cell, of which the larger value is the worse.
func (g *Grid) Raise(row, column int32, value float64) {
	if b := g.block(row, column, value); float32(value) > *b {
		*b = float32(value)
	}
}

// lower records a cell, of which the smaller value is the worse.
func (g *Grid) lower(row, column int32, value float64) {
	if b := g.block(row, column, value); *b == Empty || *b != Failed && float32(value) < *b {
		*b = float32(value)
	}
}

// Fail records a failed cell.
func (g *Grid) Fail(row, column int32) {
	g.Values[int(g.blockOf[row])*g.Side+int(g.blockOf[column])] = Failed
}
