package pages

import (
	"fmt"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/survey"
)

// mask draws the cells whose times lie in an interval, and their histogram.
func (b *book) mask() {
	s, mask := b.main, b.Survey.Mask
	if s.Masked == nil {
		return
	}
	b.begin("Masked times")
	interval := "From " + timeLabel(mask.Low) + " to " + timeLabel(mask.High)
	if mask.High == 0 {
		interval = "From " + timeLabel(mask.Low) + " up"
	}
	b.section(interval+": "+Describe(s.Sweep),
		fmt.Sprintf("%s of %s lie in the interval, and the colours span just those.%s",
			count(s.MaskedTally.Count), several(s.Tally.Count, "cell"),
			reduction(s.Masked, "worst within the interval")), 0)
	for _, warning := range b.Warnings(&survey.Sweep{Replaced: s.Replaced}) {
		b.write(chart.Body.Strong().In(chart.Red), warning, 1)
	}
	colors := chart.Colors{Scale: TimeScale(s.Masked, survey.Interval{}), Map: b.MatrixMap,
		Label: b.timingLabel(s.Sweep)}
	if s.Masked.Highest > 1.01*s.Masked.Lowest {
		colors.Scale = chart.Span(s.Masked.Lowest, s.Masked.Highest)
	}
	m := b.rankMatrix(s.Masked, colors)
	m.Behind = s.Times
	b.matrix(m, 450)
	b.legend(chart.Swatch(chart.White, "not tested"), chart.Swatch(chart.Faint, "outside the interval, or failed"))
	b.section("Histogram of the interval", "", 170)
	b.histogram(170, s.MaskedTally, s.Masked, colors)
}
