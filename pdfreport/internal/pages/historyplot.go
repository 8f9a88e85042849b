package pages

import (
	"math"
	"slices"

	"linktest/internal/base/units"
	"linktest/internal/facts/timeline"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
)

var (
	coursePen = sheet.Pen{Color: chart.Blue, Width: 0.8}
	peersPen  = sheet.Pen{Color: chart.Muted, Width: 0.6, Dashed: true}
)

// overRuns plots times, or for large messages their bandwidths, on a scale that shows a change of a few per cent.
// A host's are drawn over those of its peers, with the troubles of its course marked.
func (b historyBook) overRuns(heading, note string, p *timeline.Plot, course string) {
	const height, room = 130, 0.05
	axis := chart.Axis{Title: "time of one message", Label: units.BriefTime}
	value := func(seconds float64) float64 { return seconds }
	if p.MessageBytes >= units.BulkBytes {
		unit := b.Units.RateScale(float64(p.MessageBytes) / p.Slowest())
		axis = chart.Axis{Title: "bandwidth, " + unit.Name, Label: func(v float64) string { return units.Digits(v, 4) }}
		value = func(seconds float64) float64 { return float64(p.MessageBytes) / seconds / unit.Value }
	}
	own, peers := samplesOverRuns(p, value)
	low, high := chart.Extent(own, peers)
	if math.IsInf(low, 0) {
		return
	}
	axis.Scale = chart.Span(low*(1-room), high*(1+room))
	b.section(heading, note, height+2*chart.LineHeight)
	plot := b.plot(height, b.runAxis(), axis)
	b.peersBand(plot, peers)
	plot.Curve(b.page, coursePen, own)
	if course == "" {
		return
	}
	b.markTroubles(plot, own, course)
	b.legend(chart.Stroke(coursePen, "this host"), chart.Stroke(peersPen, "the median of the other healthy hosts"),
		chart.Swatch(chart.Faint, "their middle half"), chart.Swatch(chart.Amber, "slower than in its own past"),
		chart.Swatch(chart.Red, "faulty"))
}

func samplesOverRuns(p *timeline.Plot, value func(seconds float64) float64) (own, peers []chart.Sample) {
	for run, seconds := range p.Seconds {
		if seconds != nil && *seconds > 0 {
			own = append(own, chart.Sample{X: float64(run), Y: value(*seconds)})
		}
	}
	for run, others := range p.Peers {
		if others != nil && min(others.Low, others.Median, others.High) > 0 {
			one, other := value(others.Low), value(others.High)
			peers = append(peers,
				chart.Sample{X: float64(run), Y: value(others.Median), Low: min(one, other), High: max(one, other)})
		}
	}
	return own, peers
}

// peersBand reaches a little beyond its first and last run, so that it shows if they are one.
func (b historyBook) peersBand(plot chart.Plot, peers []chart.Sample) {
	const beyond = 0.25 // of a run
	if len(peers) == 0 {
		return
	}
	first, last := peers[0], peers[len(peers)-1]
	first.X, last.X = first.X-beyond, last.X+beyond
	var lower, middle, upper []sheet.Point
	for _, s := range slices.Concat([]chart.Sample{first}, peers, []chart.Sample{last}) {
		lower = append(lower, plot.At(s.X, s.Low))
		middle = append(middle, plot.At(s.X, s.Y))
		upper = append(upper, plot.At(s.X, s.High))
	}
	slices.Reverse(upper)
	b.page.Polygon(chart.Faint, append(lower, upper...)...)
	b.page.Line(peersPen, middle...)
}

func (b historyBook) markTroubles(plot chart.Plot, own []chart.Sample, course string) {
	const smallest, largest = 1.0, 2.2
	radius := min(max(plot.Box.W/float64(len(course))/2, smallest), largest)
	for _, s := range own {
		if mark := course[int(s.X)]; mark == timeline.Slower || mark == timeline.Faulty {
			b.page.Circle(sheet.Pen{Color: markColors[mark]}, plot.At(s.X, s.Y), radius)
		}
	}
}
