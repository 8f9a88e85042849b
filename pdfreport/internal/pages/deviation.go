package pages

import (
	"math"

	"linktest/pdfreport/internal/chart"
)

// DeviationScale returns the colour scale for deviations, of which the highest is positive.
func DeviationScale(lowest, highest float64) chart.Scale {
	if low := max(lowest, highest/1000); highest > 30*low {
		return chart.Span(low, highest)
	}
	return chart.Scale{High: highest}
}

// deviation draws the matrices of standard deviations and of sample counts.
func (b *book) deviation() {
	s := b.main
	deviates := s.Deviation.Measured() && s.Deviation.Highest > 0
	uneven := s.Samples.Lowest < s.Samples.Highest
	if !deviates && !uneven {
		return
	}
	b.begin("Deviation and samples")
	height := 480.0
	if deviates && uneven {
		height = 295
	}
	if deviates {
		b.section("Standard deviation: "+Describe(s.Sweep),
			"How far the samples of each cell scatter. A row or column that stands out is a flaky rank, "+
				"even where its mean is normal. A cell with a single sample is white."+
				reduction(s.Deviation, "largest deviation"), height)
		m := b.rankMatrix(s.Deviation, chart.Colors{Scale: DeviationScale(s.Deviation.Lowest, s.Deviation.Highest),
			Map: b.MatrixMap, Label: timeLabel})
		b.matrix(m, height)
		b.legend(b.cellKeys(m, s)...)
	}
	if !uneven {
		b.section("Samples", "Every measured cell has "+several(int64(s.Samples.Lowest), "sample")+".", 0)
		return
	}
	b.section("Samples", "How many samples each mean rests on. A cell with few was cut short by the time cap, "+
		"or drawn less often."+
		reduction(s.Samples, "smallest count"), height)
	colors := chart.Colors{Scale: chart.Scale{High: s.Samples.Highest}, Map: b.MatrixMap, Label: round}
	colors.Marks = colors.Multiples(math.Ceil(colors.Ticks(9)[1]))
	m := b.rankMatrix(s.Samples, colors)
	b.matrix(m, height)
	b.legend(b.cellKeys(m, s)...)
}
