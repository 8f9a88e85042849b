package pages

import (
	"cmp"
	"slices"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// pairsPerStep returns how many pairs of a sweep were measured at the same time, on average.
func pairsPerStep(s *survey.Sweep) float64 {
	var pairs survey.Mean
	for _, step := range s.Steps {
		if step.Measured > 0 {
			pairs.Add(float64(step.Measured) / 2)
		}
	}
	return pairs.Value()
}

// aggregate returns the bytes per second that all pairs of a step move together.
func aggregate(s *survey.Sweep) float64 {
	_, average, _ := s.Summary.Times()
	return pairsPerStep(s) * s.Bandwidth(average)
}

// scaling draws aggregate bandwidth against the number of hosts, beside linear scaling.
func (b *book) scaling() {
	stages := slices.DeleteFunc(slices.Clone(b.Sweeps), func(s *survey.Sweep) bool {
		return s.Hosts <= 0 || s.Pattern != results.Pairs || !(aggregate(s) > 0)
	})
	all := group(stages, func(s *survey.Sweep) string { return variantOf(s) + ", " + sizeOf(s) })
	all = varying(all, func(s *survey.Sweep) int { return s.Hosts })
	if len(all) == 0 {
		return
	}
	b.begin("Scaling")
	for some := range slices.Chunk(all, maxSeries) {
		b.scalingPlots(some)
	}
	t := chart.NewTable(chart.Words("Sweep"), chart.Figures("Hosts"), chart.Figures("Pairs per step"),
		chart.Figures("Average time"), chart.Figures("Aggregate"), chart.Figures("Of linear"))
	for _, line := range all {
		for _, s := range line.sweeps {
			_, average, _ := s.Summary.Times()
			t.Add(line.name, count(s.Hosts), round(pairsPerStep(s)), shortTime(average), b.rate(aggregate(s)),
				percent(aggregate(s)/line.linear(s)))
		}
	}
	b.table("Figures", "", t)
}

// linear returns the aggregate bandwidth that a stage would have if it had grown with the hosts since the first.
func (line series) linear(s *survey.Sweep) float64 {
	return aggregate(line.sweeps[0]) * float64(s.Hosts) / float64(line.sweeps[0].Hosts)
}

func (b *book) scalingPlots(all []series) {
	var hosts []int64
	var keys []chart.Key
	for i, line := range all {
		slices.SortStableFunc(line.sweeps, func(a, b *survey.Sweep) int { return cmp.Compare(a.Hosts, b.Hosts) })
		keys = append(keys, chart.Stroke(seriesPen(i), line.name))
		for _, s := range line.sweeps {
			hosts = append(hosts, int64(s.Hosts))
		}
	}
	x, place := doublings(hosts, "hosts", count)
	measured := make([][]chart.Sample, len(all))
	linear := make([][]chart.Sample, len(all))
	share := make([][]chart.Sample, len(all))
	for i, line := range all {
		for _, s := range line.sweeps {
			at := place(int64(s.Hosts))
			measured[i] = append(measured[i], chart.Sample{X: at, Y: aggregate(s)})
			linear[i] = append(linear[i], chart.Sample{X: at, Y: line.linear(s)})
			share[i] = append(share[i], chart.Sample{X: at, Y: aggregate(s) / line.linear(s)})
		}
	}
	b.section("Aggregate bandwidth", "Pairs per step × message size / average time. "+
		"A dashed line is linear scaling from the smallest stage.", 270)
	low, high := chart.Extent(slices.Concat(measured, linear)...)
	plot := b.plot(270, x, b.rateAxis(chart.Scale{Low: low / 1.5, High: high * 1.5, Log: true}, "aggregate bandwidth"))
	for i, curve := range linear {
		plot.Curve(b.page, sheet.Pen{Color: chart.SeriesColor(i), Width: 0.6, Dashed: true}, curve)
	}
	b.curves(plot, measured)
	b.legend(append(keys, chart.Stroke(sheet.Pen{Color: chart.Muted, Width: 0.6, Dashed: true}, "linear scaling"))...)
	b.section("Share of linear scaling", "", 150)
	_, high = chart.Extent(share...)
	b.curves(b.plot(150, x, chart.Axis{Scale: chart.FromZero(high), Label: percentLabel}), share)
}
