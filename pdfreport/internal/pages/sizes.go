package pages

import (
	"cmp"
	"math"
	"slices"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// series is sweeps that differ in one respect only.
type series struct {
	name   string
	sweeps []*survey.Sweep
}

// group sorts the sweeps that have times into series by name, in order of appearance.
// It leaves out those whose flows share a port on purpose, or that repeat another under load.
func group(sweeps []*survey.Sweep, name func(*survey.Sweep) string) []series {
	var all []series
	index := map[string]int{}
	for _, s := range sweeps {
		if s.Pattern != results.Pairs && s.Pattern != results.Ring {
			continue
		}
		lowest, average, highest := s.Summary.Times()
		if !survey.Known(lowest) || !survey.Known(average) || !survey.Known(highest) {
			continue
		}
		if _, seen := index[name(s)]; !seen {
			index[name(s)] = len(all)
			all = append(all, series{name: name(s)})
		}
		all[index[name(s)]].sweeps = append(all[index[name(s)]].sweeps, s)
	}
	return all
}

// varying keeps the series whose sweeps are not all alike in a respect.
func varying[T comparable](all []series, respect func(*survey.Sweep) T) []series {
	return slices.DeleteFunc(all, func(line series) bool {
		return !slices.ContainsFunc(line.sweeps, func(s *survey.Sweep) bool {
			return respect(s) != respect(line.sweeps[0])
		})
	})
}

func variantOf(s *survey.Sweep) string { return variant(s.Sweep) }

func sizeOf(s *survey.Sweep) string { return size(s.MessageBytes) }

// fullSweeps leaves out the smaller stages of a scaling study.
func (r *Report) fullSweeps() []*survey.Sweep {
	most := slices.MaxFunc(r.Sweeps, func(a, b *survey.Sweep) int { return cmp.Compare(a.Hosts, b.Hosts) }).Hosts
	return slices.DeleteFunc(slices.Clone(r.Sweeps), func(s *survey.Sweep) bool {
		return s.Hosts != 0 && s.Hosts != most
	})
}

// maxSeries is how many lines a plot can tell apart.
const maxSeries = 10

func seriesPen(i int) sheet.Pen { return sheet.Pen{Color: chart.SeriesColor(i), Width: 1.2} }

// doublings returns an axis on which each doubling of a quantity is one step,
// with a mark for each of some values, and the function that places a value. Zero lies before the smallest.
func doublings(values []int64, title string, label func(int64) string) (chart.Axis, func(int64) float64) {
	values = distinct(values)
	smallest := values[max(slices.IndexFunc(values, func(v int64) bool { return v > 0 }), 0)]
	place := func(v int64) float64 {
		if v <= 0 {
			return math.Log2(float64(max(smallest, 1))) - 2
		}
		return math.Log2(float64(v))
	}
	labels := map[float64]string{}
	axis := chart.Axis{Title: title, Label: func(x float64) string { return labels[x] }}
	for _, v := range values {
		axis.Marks, labels[place(v)] = append(axis.Marks, place(v)), label(v)
	}
	low, high := axis.Marks[0], axis.Marks[len(values)-1]
	room := max(0.03*(high-low), 0.1)
	axis.Scale = chart.Scale{Low: low - room, High: high + room}
	return axis, place
}

// sizes draws time and bandwidth against the size of a message.
func (b *book) sizes() {
	all := varying(group(b.fullSweeps(), variantOf), sizeOf)
	if len(all) == 0 {
		return
	}
	b.begin("Message sizes")
	for some := range slices.Chunk(all, maxSeries) {
		b.sizePlots(some)
	}
	t := chart.NewTable(chart.Words("Mode"), chart.Figures("Size"), chart.Figures("Minimum"), chart.Figures("Average"),
		chart.Figures("Maximum"), chart.Figures("Bandwidth"), chart.Figures("Failed"))
	for _, line := range all {
		for _, s := range line.sweeps {
			lowest, average, highest := s.Summary.Times()
			t.Add(line.name, size(s.MessageBytes), shortTime(lowest), shortTime(average), shortTime(highest),
				b.rate(s.Bandwidth(average)), count(s.Summary.Failed))
		}
	}
	b.table("Figures", "", t)
}

func (b *book) sizePlots(all []series) {
	const height = 215
	var sizes []int64
	var keys []chart.Key
	for i, line := range all {
		slices.SortStableFunc(line.sweeps, func(a, b *survey.Sweep) int {
			return cmp.Compare(a.MessageBytes, b.MessageBytes)
		})
		keys = append(keys, chart.Stroke(seriesPen(i), line.name))
		for _, s := range line.sweeps {
			sizes = append(sizes, s.MessageBytes)
		}
	}
	x, place := doublings(sizes, "message size", size)
	times, rates := make([][]chart.Sample, len(all)), make([][]chart.Sample, len(all))
	for i, line := range all {
		for _, s := range line.sweeps {
			lowest, average, highest := s.Summary.Times()
			at := place(s.MessageBytes)
			times[i] = append(times[i], chart.Sample{X: at, Y: average, Low: lowest, High: highest})
			if s.MessageBytes > 0 {
				rates[i] = append(rates[i],
					chart.Sample{X: at, Y: s.Bandwidth(average), Low: s.Bandwidth(highest), High: s.Bandwidth(lowest)})
			}
		}
	}
	b.section("Latency", "The line is the average over all connections; "+
		"a whisker runs from the fastest to the slowest.", height)
	b.curves(b.plot(height, x, chart.Axis{Scale: chart.Around(chart.Extent(times...)), Title: "time of one message",
		Label: timeLabel}), times)
	b.legend(keys...)
	b.section("Bandwidth", "", height)
	b.curves(b.plot(height, x, b.rateAxis(chart.Around(chart.Extent(rates...)), "bandwidth of one connection")), rates)
}

func (b *book) curves(plot chart.Plot, curves [][]chart.Sample) {
	for i, curve := range curves {
		plot.Curve(b.page, seriesPen(i), curve)
	}
}
