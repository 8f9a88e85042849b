package browser

import (
	"maps"
	"math"
	"slices"

	"linktest/internal/base/stats"
	"linktest/internal/facts/load"
	"linktest/pdfreport/internal/chart"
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
	Step   float64
	Digits int     // that its codes are good for
	Low    float64 // the ends of its colour scale
	High   float64
	Log    bool
	Codes  []byte // a stream, row by row
}

// gatherer makes a layer, a row of blocks at a time.
type gatherer struct {
	layer
	stream *stream
	row    []float64 // negative for no value
	codes  []int32
}

func newGatherer(side int, step float64, digits int) *gatherer {
	return &gatherer{
		layer:  layer{Step: step, Digits: digits, Low: math.Inf(1), High: math.Inf(-1)},
		stream: newStream(), row: slices.Repeat([]float64{-1}, side), codes: make([]int32, side),
	}
}

func (g *gatherer) raise(block int32, value float64) { g.row[block] = max(g.row[block], value) }

func (g *gatherer) lower(block int32, value float64) {
	if g.row[block] < 0 || value < g.row[block] {
		g.row[block] = value
	}
}

// flush ends a row of blocks, of which those with a code in failures have failed.
func (g *gatherer) flush(failures []int32) {
	for i, value := range g.row {
		g.codes[i], g.row[i] = failures[i], -1
		if value >= 0 && failures[i] == 0 {
			g.Low, g.High = min(g.Low, value), max(g.High, value)
			g.codes[i] = firstValue + int32(math.Log(max(value/origin, 1))/g.Step+0.5)
		}
	}
	g.stream.add(g.codes)
}

func (g *gatherer) finish(scale chart.Scale) layer {
	g.Low, g.High, g.Log, g.Codes = scale.Low, scale.High, scale.Log, g.stream.bytes()
	return g.layer
}

// matrix is the cells of a sweep for the browser.
type matrix struct {
	Name, Axes       string
	Bytes            int64
	Warnings         []string
	Measured, Failed bool    // some cell was, or did
	Block            int     // ranks along a side of a block
	Side             int     // blocks along a side
	Median           float64 // of the times
	Retests          []*retest
	Layers           map[string]layer // the time, and the other figures that some cell has
}

const (
	// fineSide is the largest matrix whose times are kept to a millionth. A
	// larger one keeps them to 0.05%, in 16 bits and about a byte of the file each.
	fineSide = 512

	deviationStep = 2e-2 // to 1%, as in a result file
	tailStep      = 1e-3 // well within a histogram's 1.1%

	// sampledSide rows and columns of a matrix give its median well enough.
	sampledSide = 256
)

// reader turns the rows of a sweep into layers.
type reader struct {
	*pages.Report
	block                    int32
	time, deviation, samples *gatherer
	tails                    []*gatherer // for each of load.Percentiles, if the sweep has tails
	failures                 []int32
	within, across           []float64 // some of the times, by whether both ranks are on one host
}

// readMatrix reads a sweep into at most maxSide blocks a side, each with the worst of every figure.
func readMatrix(r *pages.Report, s *survey.Sweep, maxSide int) (*matrix, error) {
	n := len(r.Run.Ranks)
	m := &matrix{
		Name: pages.Describe(s.Sweep), Axes: r.Axes(s.Sweep), Bytes: s.MessageBytes, Warnings: r.Warnings(s),
		Measured: s.Times.Measured(), Failed: s.Summary.Failed > 0, Block: (n + maxSide - 1) / maxSide,
	}
	m.Side = (n + m.Block - 1) / m.Block
	step, digits := 1e-6, 5
	if m.Side > fineSide {
		step, digits = 1e-3, 3
	}
	rows := reader{
		Report: r, block: int32(m.Block), failures: make([]int32, m.Side), time: newGatherer(m.Side, step, digits),
		deviation: newGatherer(m.Side, deviationStep, 2), samples: newGatherer(m.Side, step, digits),
	}
	for i := 0; s.Tails && i < len(load.Percentiles); i++ {
		rows.tails = append(rows.tails, newGatherer(m.Side, tailStep, 3))
	}
	replace := survey.Replacer(s.Sweep)
	err := survey.EachRow(r.Run, s.Index, r.Layout.Ranks, func(row *survey.Row) {
		if s.Replaced {
			replace(row)
		}
		rows.add(row)
		rows.sample(row)
		if done := int(r.Layout.Position[row.From]) + 1; done%m.Block == 0 || done == n {
			rows.flush()
		}
	})
	m.Layers, m.Retests, m.Median = rows.layers(s), retestsOf(r, s.Sweep), rows.median()
	return m, err
}

func (r *reader) add(row *survey.Row) {
	for i := range row.Cells {
		c := &row.Cells[i]
		block := r.Layout.Position[c.To] / r.block
		if c.Status == results.Failed {
			r.failures[block] = min(1+int32(c.Cause), firstValue-1)
		}
		if !survey.Timed(c) {
			continue
		}
		r.time.raise(block, c.Mean)
		if survey.Deviates(c) {
			r.deviation.raise(block, c.StdDev)
		}
		if c.Samples > 0 {
			r.samples.lower(block, float64(c.Samples))
		}
		for p, tails := range r.tails {
			if percentile := load.Percentiles[p]; percentile.Resolves(c.Tail.Count()) {
				if value := c.Quantile(percentile.Share); survey.Known(value) {
					tails.raise(block, value)
				}
			}
		}
	}
}

func (r *reader) sample(row *survey.Row) {
	if int(row.From)%(1+len(r.Run.Ranks)/sampledSide) != 0 {
		return
	}
	for i := 0; i < len(row.Cells); i += 1 + len(row.Cells)/sampledSide {
		switch c := &row.Cells[i]; {
		case !survey.Timed(c):
		case r.Layout.HostOf[c.To] == r.Layout.HostOf[row.From]:
			r.within = append(r.within, c.Mean)
		default:
			r.across = append(r.across, c.Mean)
		}
	}
}

// median returns the usual time between hosts, or else within one. It is 0 if no cell has a time.
func (r *reader) median() float64 {
	for _, times := range [][]float64{r.across, r.within} {
		if len(times) > 0 {
			return stats.Median(times)
		}
	}
	return 0
}

func (r *reader) flush() {
	for _, g := range append([]*gatherer{r.time, r.deviation, r.samples}, r.tails...) {
		g.flush(r.failures)
	}
	clear(r.failures)
}

// layers gives each figure the colour scale that the pages have for it, and drops those that no cell has.
func (r *reader) layers(s *survey.Sweep) map[string]layer {
	layers := map[string]layer{
		"time":      r.time.finish(pages.TimeScale(s.Times, r.Clip(s))),
		"deviation": r.deviation.finish(pages.DeviationScale(r.deviation.Low, r.deviation.High)),
		"samples":   r.samples.finish(chart.Scale{High: r.samples.High}),
	}
	for p, tails := range r.tails {
		layers[load.Percentiles[p].Key] = tails.finish(pages.TailScale(tails.Low, tails.High))
	}
	maps.DeleteFunc(layers, func(_ string, l layer) bool { return !(l.High > 0) })
	return layers
}
