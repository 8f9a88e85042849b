package pages

import "linktest/pdfreport/internal/chart"

// modes sets the transports, kernels and rails side by side, for each size that several were run with.
func (b *book) modes() {
	for _, line := range varying(group(b.fullSweeps(), sizeOf), variantOf) {
		var rows []bar
		for _, s := range line.sweeps {
			lowest, average, highest := s.Summary.Times()
			rows = append(rows, bar{name: variant(s.Sweep), figures: b.timing(average, s.Bandwidth), mark: highest,
				pieces: []piece{{lowest, chart.Blue}, {average - lowest, chart.Pale}}})
		}
		b.follow("Modes side by side", shortTopic)
		b.section("Messages of "+line.name, "The time of one message, so shorter is better.", barsHeight(len(rows)))
		b.bars(rows, chart.Swatch(chart.Blue, "the fastest cell"), chart.Swatch(chart.Pale, "the average"),
			markKey("the slowest"))
	}
}
