package pages

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// The figures of the timeline share one axis of time, between a column of names and one of figures.
const (
	timelineLeft  = left + 128
	timelineWidth = width - 128 - 84
	timeSlots     = 240 // along that axis; each shows the worst that happened in it
	stripHeight   = 9.5
)

// clock is the axis of time since the start of a run.
type clock struct{ chart.Axis }

func newClock(end float64) clock {
	unit, name := 1.0, "s"
	switch {
	case end >= 3*3600:
		unit, name = 3600, "h"
	case end >= 300:
		unit, name = 60, "min"
	case end < 0.5:
		unit, name = 1e-3, "ms"
	}
	c := clock{chart.Axis{Scale: chart.Scale{High: end}, Title: "time since the start of the run",
		Label: func(t float64) string { return round(t/unit) + " " + name }}}
	for _, tick := range (chart.Scale{High: end / unit}).Ticks(9) {
		c.Marks = append(c.Marks, tick*unit)
	}
	return c
}

// slots returns the first slot that a period touches, and the one after its last.
func (c clock) slots(start, end float64) (first, after int) {
	first = min(int(c.At(start)*timeSlots), timeSlots-1)
	return first, max(int(math.Round(c.At(end)*timeSlots)), first+1)
}

func (c clock) middle(slot int) float64 { return c.Value((float64(slot) + 0.5) / timeSlots) }

func timed(step *results.Step) bool {
	return step.Start >= 0 && step.Duration >= 0 && step.Start+step.Duration < 1e9
}

// timeline draws the timings over the run, the links that dipped, and what the hosts went through meanwhile.
func (b *book) timeline() {
	end, steps, soak := 0.0, 0, false
	for _, s := range b.Sweeps {
		soak = soak || s.DipFactor > 0
		for i := range s.Steps {
			if step := &s.Steps[i]; timed(step) {
				end, steps = max(end, step.Start+step.Duration), steps+1
			}
		}
	}
	if steps < 2 || !survey.Known(end) || !soak && len(b.Run.Samples) == 0 {
		return
	}
	b.begin("Over the run")
	c := newClock(end)
	b.timings(c)
	if soak {
		b.dips(c)
	}
	b.hostLoad(c)
}

// timelinePlot draws the axes of a plot over the run.
func (b *book) timelinePlot(height float64, c clock, y chart.Axis) chart.Plot {
	area := b.take(height)
	plot := chart.Plot{X: c.Axis, Y: y, Box: sheet.Box{X: timelineLeft, Y: area.Y + 5, W: timelineWidth,
		H: height - 5 - chart.AxisBelow}}
	plot.Axes(b.page)
	return plot
}

// slot is the steps that ran during a part of the run.
type slot struct {
	low, high float64
	mean      survey.Mean
	failed    bool
}

func (b *book) timings(c clock) {
	const height = 150
	y := chart.Axis{Title: "time of one message", Label: timeLabel}
	note := "The pairs of each step: their average, and the band from the fastest to the slowest."
	if len(b.Sweeps) > 1 {
		y.Title, y.Label = "time over the sweep's average", func(v float64) string { return round(v) + "×" }
		note += " Each sweep is drawn relative to its own average."
	}
	var slots [timeSlots]slot
	for _, s := range b.Sweeps {
		unit := 1.0
		if len(b.Sweeps) > 1 {
			_, unit, _ = s.Summary.Times()
		}
		for i := range s.Steps {
			if step := &s.Steps[i]; timed(step) {
				first, after := c.slots(step.Start, step.Start+step.Duration)
				for k := first; k < after; k++ {
					slots[k].add(step, unit)
				}
			}
		}
	}
	var samples []chart.Sample
	for i, s := range slots {
		if s.mean.Count > 0 {
			samples = append(samples, chart.Sample{X: c.middle(i), Y: s.mean.Value(), Low: s.low, High: s.high})
		}
	}
	if len(samples) == 0 {
		b.section("Timings", "No connection has a time.", 0)
		return
	}
	y.Scale = chart.Around(chart.Extent(samples))
	b.section("Timings", note, height)
	plot := b.timelinePlot(height, c, y)
	band, pen := color.RGBA{168, 203, 232, 255}, sheet.Pen{Color: chart.Blue, Width: 0.9}
	keys := []chart.Key{chart.Stroke(pen, "average"), chart.Swatch(band, "all pairs")}
	const slotWidth = timelineWidth / timeSlots
	var line []sheet.Point
	for _, s := range samples {
		top, foot := plot.At(s.X, s.High), plot.At(s.X, s.Low)
		b.page.Fill(band, sheet.Box{X: top.X - slotWidth/2, Y: top.Y, W: slotWidth + 0.3, H: foot.Y - top.Y})
		line = append(line, plot.At(s.X, s.Y))
	}
	b.page.Line(pen, line...)
	for i, s := range slots {
		if s.failed {
			b.page.Fill(chart.Red, sheet.Box{X: timelineLeft + float64(i)*slotWidth, Y: plot.Box.Y - 4,
				W: slotWidth + 0.3, H: 5})
			keys = append(keys[:2], chart.Swatch(chart.Red, "a pair failed"))
		}
	}
	b.legend(keys...)
}

// add counts a step, whose times it divides by unit.
func (s *slot) add(step *results.Step, unit float64) {
	s.failed = s.failed || step.Failed > 0
	if step.Measured == 0 || !survey.Known(step.Min) || !survey.Known(step.Avg) || !survey.Known(step.Max) ||
		!survey.Known(unit) {
		return
	}
	s.low, s.high = min(cmp.Or(s.low, math.Inf(1)), step.Min/unit), max(s.high, step.Max/unit)
	s.mean.Add(step.Avg / unit)
}

// strip is one row of values over the run.
type strip struct {
	name, figures string
	values        []float32
}

func newStrip(name, figures string) strip {
	return strip{name, figures, slices.Repeat([]float32{survey.Empty}, timeSlots)}
}

func (s strip) raise(c clock, start, end, value float64) {
	first, after := c.slots(start, end)
	for i := first; i < after; i++ {
		s.values[i] = max(s.values[i], float32(min(value, float64(survey.Failed))))
	}
}

// stripsHeight returns the room that so many strips take with their axis and legend.
func stripsHeight(strips int) float64 {
	return float64(strips)*stripHeight + chart.AxisBelow + chart.LineHeight
}

func (b *book) strips(c clock, strips []strip, colors chart.Colors, more ...chart.Key) {
	area := b.take(stripsHeight(len(strips)) - chart.LineHeight)
	box := sheet.Box{X: timelineLeft, Y: area.Y, W: timelineWidth, H: stripHeight - 1}
	for i, s := range strips {
		box.Y = area.Y + float64(i)*stripHeight
		b.page.Cells(box, colors.Image(s.values, timeSlots))
		y := box.Center().Y + chart.Small.Middle()
		b.page.Text(chart.Small.Ending(), box.X-4, y, chart.Small.Fit(s.name, box.X-4-left))
		b.page.Text(chart.Small, box.Right()+5, y, chart.Small.Fit(s.figures, right-box.Right()-5))
	}
	box.H++
	c.Below(b.page, box)
	var keys []chart.Key
	for i := range 5 {
		value := colors.Value(float64(i) / 4)
		keys = append(keys, chart.Swatch(colors.Of(value), colors.Label(value)))
	}
	b.legend(append(keys, more...)...)
}

// dips draws every pass of the links that were not steady.
func (b *book) dips(c clock) {
	const listed = 14
	type sweepDip struct {
		survey.Dip
		sweep *survey.Sweep
	}
	var all []sweepDip
	dipping, passes, factor := 0, 0, 0.0
	for _, s := range b.Sweeps {
		dipping, passes, factor = dipping+s.Dipping, max(passes, s.Passes()), max(factor, s.DipFactor)
		for _, dip := range s.Dips {
			all = append(all, sweepDip{dip, s})
		}
	}
	if dipping == 0 {
		b.section("Links that dipped", fmt.Sprintf("None: in %d passes no link that worked failed, "+
			"or took %s longer than usual.", passes, percent(factor-1)), 0)
		return
	}
	slices.SortStableFunc(all, func(a, b sweepDip) int { return cmp.Compare(b.Slowest, a.Slowest) })
	all = all[:min(len(all), listed)]
	colors := chart.Colors{Scale: chart.Scale{Low: 1, High: 2}, Map: b.MatrixMap, Label: func(v float64) string {
		return fmt.Sprintf("%.2f×", v)
	}}
	var strips []strip
	for _, dip := range all {
		worst := "failed"
		if dip.Worst.Status == results.OK {
			worst = fmt.Sprintf("%.1f×", dip.Slowest)
		}
		name := ""
		if len(b.Sweeps) > 1 {
			name = fmt.Sprintf(" (%d)", dip.sweep.Index)
		}
		name = b.Names.link(chart.Small, dip.From, dip.Worst.To, timelineLeft-left-5-chart.Small.Width(name)) + name
		row := newStrip(name, fmt.Sprintf("%s at %s; %d", worst, elapsed(stepStart(dip.sweep, &dip.Worst)), dip.Dipped))
		for i := range dip.Passes {
			pass := &dip.Passes[i]
			start, end := stepStart(dip.sweep, pass), c.High
			if i+1 < len(dip.Passes) {
				end = stepStart(dip.sweep, &dip.Passes[i+1])
			}
			if ratio := dip.Ratio(pass); ratio > 0 && start >= 0 {
				row.raise(c, start, end, ratio)
				if pass.Status == results.OK {
					colors.High = max(colors.High, ratio)
				}
			}
		}
		strips = append(strips, row)
	}
	note := fmt.Sprintf("%s failed, or took over %s longer than usual, in some of %d passes; these are the worst. "+
		"A pass colours its row until the next one, by its time over the link's usual time. On the right: "+
		"the worst pass, when it began, "+
		"and how many passes dipped.", several(dipping, "link"), percent(factor-1), passes)
	if len(b.Sweeps) > 1 {
		note += " Each sweep counts apart; its number is in brackets."
	}
	b.section("Links that dipped", note, stripsHeight(len(strips)))
	colors.Scale = chart.Span(1, colors.High)
	b.strips(c, strips, colors, chart.Swatch(b.MatrixMap.Alarm(), "failed"))
}

// stepStart returns when a cell's step began, or NaN.
func stepStart(s *survey.Sweep, c *results.Cell) float64 {
	if c.Step < 0 || int(c.Step) >= len(s.Steps) || !timed(&s.Steps[c.Step]) {
		return math.NaN()
	}
	return s.Steps[c.Step].Start
}

// elapsed prints a time since the start of the run.
func elapsed(t float64) string {
	switch whole := int(t); {
	case !(t >= 0 && t < 1e9):
		return unknown
	case t < 100:
		return fmt.Sprintf("%.2f s", t)
	default:
		return fmt.Sprintf("%d:%02d:%02d", whole/3600, whole/60%60, whole%60)
	}
}
