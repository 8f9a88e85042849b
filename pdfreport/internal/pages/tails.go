package pages

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"linktest/internal/base/units"
	"linktest/internal/facts/load"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
)

// tails draws the distribution of single round trips, and the hosts with the longest tails.
func (b *book) tails() {
	timed := func(t *load.Tails) bool { return t.All.Count() > 0 }
	eachLoad(b, "Tails", b.loads.tails, timed, func(s *results.Sweep, t *load.Tails) {
		b.section(Describe(s), "Each round trip was timed by itself. A time is half of one, as on page 1.",
			2*chart.RowHeight+percentileHeight)
		table := chart.NewTable(chart.Figures("Round trips"), chart.Figures("Mean"))
		row := []string{count(t.All.Count()), shortTime(t.All.Mean())}
		for _, p := range load.Percentiles {
			if p.Resolves(t.All.Count()) {
				table.Columns = append(table.Columns, percentileColumn(p))
				row = append(row, shortTime(t.All.Quantile(p.Share)))
			}
		}
		table.Add(row...)
		b.rows(table)
		b.percentilePlot([]string{"all connections", "the worst: " + b.hop(&t.Worst)}, &t.All, t.Worst.Tail)
		b.hostTails(t.Hosts)
	})
}

func percentileColumn(p load.Percentile) chart.Column {
	return chart.Figures(strings.ToUpper(p.Name[:1]) + p.Name[1:])
}

// TailScale returns the colour scale for a percentile of the cells.
func TailScale(lowest, highest float64) chart.Scale {
	if lowest > highest {
		return chart.Scale{}
	}
	return chart.Span(lowest, max(highest, lowest*leastSpan))
}

const percentileHeight = 150

// percentilePlot draws times against percentiles, on an axis on which each further nine is one step.
func (b *book) percentilePlot(names []string, histograms ...distribution) {
	const pointsPerNine = 24
	shareAt := func(nines float64) float64 { return 1 - math.Pow(10, -nines) }
	curves, keys := make([][]chart.Sample, len(histograms)), make([]chart.Key, len(histograms))
	x := chart.Axis{Scale: chart.Scale{High: 1}, Title: "share of the round trips that were faster"}
	for i, h := range histograms {
		last := math.Log10(float64(h.Count()))
		for point := range int(last*pointsPerNine) + 1 {
			nines := float64(point) / pointsPerNine
			curves[i] = append(curves[i], chart.Sample{X: nines, Y: h.Quantile(shareAt(nines))})
		}
		x.High, keys[i] = max(x.High, last), chart.Stroke(seriesPen(i), names[i])
	}
	x.Marks = slices.Insert(x.Multiples(1), 1, math.Log10(2))
	x.Label = func(nines float64) string { return units.Digits(100*shareAt(nines), 9) + "%" }
	b.reserve(percentileHeight + chart.LineHeight)
	plot := b.plot(percentileHeight, x, chart.Axis{Scale: chart.Around(chart.Extent(curves...)), Label: timeLabel})
	for i, curve := range curves {
		points := make([]sheet.Point, len(curve))
		for k, sample := range curve {
			points[k] = plot.At(sample.X, sample.Y)
		}
		b.page.Line(seriesPen(i), points...)
	}
	b.legend(keys...)
}

func (b *book) hostTails(hosts []load.HostTails) {
	const listed = 16
	var order []int
	for i := range hosts {
		if hosts[i].Cells[load.P50].Count() > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return cmp.Compare(hosts[j].Usual(load.P99), hosts[i].Usual(load.P99))
	})
	t := chart.NewTable(chart.Words("Host"))
	for _, p := range load.Percentiles {
		t.Columns = append(t.Columns, percentileColumn(p))
	}
	for _, host := range order[:min(len(order), listed)] {
		row := []string{b.Names.short[host]}
		for p := range load.Percentiles {
			row = append(row, shortTime(hosts[host].Usual(p)))
		}
		t.Add(row...)
	}
	note := "Each figure is that of the host's median connection, so one bad partner does not move it. " +
		"A host with the median of the others and a longer tail is held up now and then." +
		worstOf(len(t.Rows), len(order), "host")
	if limit := b.Run.Settings.Limits.MaxTail; limit > 0 {
		note += " The run's limit on the 99th percentile is " + shortTime(limit) + "."
	}
	b.table("By host", note, t)
}

// distribution is a histogram of one cell, or the round trips of many.
type distribution interface {
	Count() int64
	Quantile(share float64) float64
}
