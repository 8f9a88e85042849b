package pages

import (
	"math"

	"linktest/pdfreport/internal/chart"
)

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
			"How far the samples of each cell scatter. A bright row or column is a flaky rank, even where its mean is normal. "+
				"A cell with a single sample is white."+reduction(s.Deviation, "largest deviation"), height)
		scale := chart.Scale{High: s.Deviation.Highest}
		if low := max(s.Deviation.Lowest, scale.High/1000); scale.High > 30*low {
			scale = chart.Span(low, scale.High)
		}
		m := b.rankMatrix(s.Deviation, chart.Colors{Scale: scale, Map: b.MatrixMap, Label: timeLabel})
		b.matrix(m, height)
		b.legend(b.cellKeys(m, s)...)
	}
	if !uneven {
		b.section("Samples", "Every measured cell has "+several(int64(s.Samples.Lowest), "sample")+".", 0)
		return
	}
	b.section("Samples", "How many samples each mean rests on. A cell with few was cut short by the time cap, or drawn less often."+
		reduction(s.Samples, "smallest count"), height)
	colors := chart.Colors{Scale: chart.Scale{High: s.Samples.Highest}, Map: b.MatrixMap, Label: round}
	colors.Marks = colors.Multiples(math.Ceil(colors.Ticks(9)[1]))
	m := b.rankMatrix(s.Samples, colors)
	b.matrix(m, height)
	b.legend(b.cellKeys(m, s)...)
}
