package pages

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
)

// pairings draws the aggregate bandwidth of each shuffled pairing.
func (b *book) pairings() {
	const height = 190
	for i := range b.Run.Sweeps {
		s := &b.Run.Sweeps[i]
		all := s.PairingBandwidths()
		known := slices.DeleteFunc(slices.Clone(all), func(v float64) bool { return b.rate(v) == "" })
		if len(known) < 2 || s.Pattern != results.Pairs {
			continue
		}
		b.follow("Shuffled pairings", shortTopic+height)
		mean, deviation := stat.MeanStdDev(known, nil)
		low, high := slices.Min(known), slices.Max(known)
		b.section(Describe(s), fmt.Sprintf("%s: minimum %s, average %s (dashed), maximum %s. "+
			"Spread %s of the average; standard deviation %s. Each pairing matches the ranks anew, from seed %d. "+
			"A wide spread means that throughput depends on who talks to whom, as with static routes or thin uplinks.",
			several(len(known), "pairing"), b.rate(low), b.rate(mean), b.rate(high), percent((high-low)/mean),
			percent(deviation/mean), b.Run.Settings.Seed), height)
		x := chart.Axis{Scale: chart.Scale{Low: -0.7, High: float64(len(all)) - 0.3}, Title: "pairing", Label: round}
		x.Marks = x.Multiples(math.Ceil(float64(len(all)) / 20))
		plot := b.plot(height, x, b.rateAxis(chart.FromZero(high), "aggregate bandwidth"))
		for pairing, v := range all {
			if b.rate(v) != "" {
				top, foot := plot.At(float64(pairing)-0.35, v), plot.At(float64(pairing)+0.35, 0)
				b.page.Fill(chart.Blue, sheet.Box{X: top.X, Y: top.Y, W: foot.X - top.X, H: foot.Y - top.Y})
			}
		}
		b.page.Across(sheet.Pen{Color: chart.Ink, Width: 0.7, Dashed: true}, plot.Box.X, plot.Box.Right(),
			plot.At(0, mean).Y)
	}
}
