package browser

import (
	"math"

	"linktest/pdfreport/internal/pages"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// A code of 0 is an untested block, and one below firstValue a failed one: 1
// plus its cause. Any other stands for origin × exp(step × (code − firstValue)).
const (
	firstValue = 16
	origin     = 1e-15
)

// layer is one figure of every block of a sweep, as codes.
type layer struct {
	Step  float64
	Low   float64 // the ends of its colour scale
	High  float64
	Log   bool
	Codes []byte // a stream, row by row

	stream *stream
	row    []float64 // the blocks being gathered; negative for none
	codes  []int32
}

func newLayer(side int, step float64) *layer {
	l := &layer{Step: step, Low: math.Inf(1), High: math.Inf(-1), stream: newStream(), row: make([]float64, side), codes: make([]int32, side)}
	for i := range l.row {
		l.row[i] = -1
	}
	return l
}

// flush ends a row of blocks, of which those with a code in failures have failed.
func (l *layer) flush(failures []int32) {
	for i, value := range l.row {
		l.codes[i], l.row[i] = failures[i], -1
		if value >= 0 && failures[i] == 0 {
			l.Low, l.High = min(l.Low, value), max(l.High, value)
			l.codes[i] = firstValue + int32(math.Log(max(value/origin, 1))/l.Step+0.5)
		}
	}
	l.stream.add(l.codes)
}

// matrix is the cells of a sweep for the browser.
type matrix struct {
	Name     string
	Bytes    int64
	Warnings []string
	Block    int // ranks along a side of a block
	Side     int // blocks along a side
	Digits   int // that the codes of a time are good for

	Time               *layer
	Deviation, Samples *layer // nil if no cell has the figure
}

const (
	// fineSide is the largest matrix whose times are kept to a millionth. A
	// larger one keeps them to 0.05%, in 16 bits and about a byte of the file each.
	fineSide = 512

	deviationStep = 2e-2 // to 1%, as in a result file
)

// readMatrix reads a sweep into at most maxSide blocks a side, each with the worst of every figure.
func readMatrix(r *pages.Report, s *survey.Sweep, maxSide int) (*matrix, error) {
	n := len(r.Run.Ranks)
	m := &matrix{Name: pages.Describe(s.Sweep), Bytes: s.MessageBytes, Warnings: r.Warnings(s), Block: (n + maxSide - 1) / maxSide, Digits: 5}
	m.Side = (n + m.Block - 1) / m.Block
	step := 1e-6
	if m.Side > fineSide {
		step, m.Digits = 1e-3, 3
	}
	m.Time, m.Deviation, m.Samples = newLayer(m.Side, step), newLayer(m.Side, deviationStep), newLayer(m.Side, step)
	failures, replace := make([]int32, m.Side), survey.Replacer(s.Sweep)
	err := survey.EachRow(r.Run, s.Index, r.Layout.Ranks, func(row *survey.Row) {
		if s.Replaced {
			replace(row)
		}
		for i := range row.Cells {
			c := &row.Cells[i]
			block := r.Layout.Position[c.To] / int32(m.Block)
			if c.Status == results.Failed {
				failures[block] = min(1+int32(c.Cause), firstValue-1)
			} else if survey.Timed(c) {
				m.add(block, c)
			}
		}
		if done := int(r.Layout.Position[row.From]) + 1; done%m.Block == 0 || done == n {
			m.Time.flush(failures)
			m.Deviation.flush(failures)
			m.Samples.flush(failures)
			clear(failures)
		}
	})
	m.finish(r, s)
	return m, err
}

func (m *matrix) add(block int32, c *results.Cell) {
	m.Time.row[block] = max(m.Time.row[block], c.Mean)
	if survey.Deviates(c) {
		m.Deviation.row[block] = max(m.Deviation.row[block], c.StdDev)
	}
	if fewest := &m.Samples.row[block]; c.Samples > 0 && (*fewest < 0 || float64(c.Samples) < *fewest) {
		*fewest = float64(c.Samples)
	}
}

// finish sets the colour scales as the pages have them, and drops the figures that no cell has.
func (m *matrix) finish(r *pages.Report, s *survey.Sweep) {
	scale := pages.TimeScale(s.Times, r.Clip(s))
	m.Time.Low, m.Time.High, m.Time.Log, m.Time.Codes = scale.Low, scale.High, scale.Log, m.Time.stream.bytes()
	if l := m.Deviation; l.High > 0 {
		scale = pages.DeviationScale(l.Low, l.High)
		l.Low, l.High, l.Log, l.Codes = scale.Low, scale.High, scale.Log, l.stream.bytes()
	} else {
		m.Deviation = nil
	}
	if l := m.Samples; l.High > 0 {
		l.Low, l.Codes = 0, l.stream.bytes()
	} else {
		m.Samples = nil
	}
}
