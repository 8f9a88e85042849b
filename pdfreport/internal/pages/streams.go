package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/internal/facts/load"
	"linktest/pdfreport/internal/chart"
	"linktest/results"
)

// streams draws how far several streams fill the ports.
func (b *book) streams() {
	eachLoad(b, "Several streams", b.loads.fills, notEmpty, func(s *results.Sweep, fills []load.Fill) {
		slices.SortStableFunc(fills, func(p, q load.Fill) int { return cmp.Compare(p.Mean, q.Mean) })
		best := slices.MaxFunc(fills, func(p, q load.Fill) int { return cmp.Compare(p.Best, q.Best) }).Best
		keys := []chart.Key{chart.Swatch(chart.Blue, "average over its partners"),
			chart.Swatch(chart.Pale, "with its best")}
		var rows []bar
		for _, fill := range fills[:min(len(fills), maxBars)] {
			row := bar{
				name: b.Names.rank(int32(fill.Rank)), figures: b.rate(fill.Mean), mark: portMark(fill.PortRate, best),
				pieces: []piece{{fill.Mean, chart.Blue}, {fill.Best - fill.Mean, chart.Pale}},
			}
			if share := ofPort(fill.Mean, fill.PortRate); share != "" {
				row.figures += ", " + share + " of the port"
			}
			if !math.IsNaN(row.mark) {
				keys = append(keys[:2], markKey("the port's rate"))
			}
			rows = append(rows, row)
		}
		note := fmt.Sprintf("What the %d streams of each rank carry together to other hosts. "+
			"Each has a path of its own, so they can fill a port that one cannot, "+
			"and can hide one slow cable among several.", s.Streams)
		b.section(Describe(s), note+worstOf(len(rows), len(fills), "rank"), barsHeight(len(rows)))
		b.bars(rows, keys...)
	})
}
