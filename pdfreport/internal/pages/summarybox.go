package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/internal/base/units"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

const (
	boxPadding    = 7
	boxColumns    = 3
	boxGap        = 6 // between the parts of the box
	listRetests   = 5
	listLoadLines = 4
)

// Field is a named figure or setting.
type Field struct{ Name, Value string }

// summaryBox is the settings and the true figures of a sweep.
type summaryBox struct {
	settings []Field
	timings  [][]string // a head, then rows of a name and its minimum, average and maximum
	derived  []Field
	retests  []string // a head, then one line for each
	rate     func(bytesPerSecond float64) string
}

// boxRate prints a bandwidth as LinkTest does, and nothing where there is none.
func boxRate(bytesPerSecond float64) string {
	if !isRate(bytesPerSecond) {
		return ""
	}
	return units.Rate(bytesPerSecond)
}

// timing prints a time with its bandwidth as LinkTest does: "1.3763 ms (11.353 GiB/s)".
func (box *summaryBox) timing(t float64, bandwidth func(float64) float64) string {
	if !survey.Known(t) {
		return unknown
	}
	if r := box.rate(bandwidth(t)); r != "" {
		return units.Time(t) + " (" + r + ")"
	}
	return units.Time(t)
}

func (r *Report) summaryBox(rate func(float64) string) *summaryBox {
	box := &summaryBox{settings: r.settings(), rate: rate}
	s := r.main
	lowest, average, highest := s.Summary.Times()
	box.timings = [][]string{
		{"", "Minimum time", "Average time", "Maximum time"},
		{"Point to point", box.timing(lowest, s.Bandwidth), box.timing(average, s.Bandwidth),
			box.timing(highest, s.Bandwidth)},
	}
	box.addAllToAll(r.Run, s)
	if r.Run.Settings.Bisection && s.MessageBytes != 0 && s.Pattern == results.Pairs {
		bandwidth := box.rate(r.Run.BisectionBandwidth(s.Index, average))
		box.derived = append(box.derived, Field{"Bisection bandwidth", cmp.Or(bandwidth, unknown)})
	}
	if choices := s.Choices(); len(choices) > 0 {
		box.derived = append(box.derived, Field{"Flows", strings.Join(choices, ", ")})
	}
	for _, line := range r.loads.lines[:min(len(r.loads.lines), listLoadLines)] {
		box.derived = append(box.derived, Field{line.Label, line.Text})
	}
	box.addRetests(r)
	return box
}

func (r *Report) settings() []Field {
	s, set := r.main, &r.Run.Settings
	bytes := unknown
	if s.MessageBytes >= 0 {
		bytes = fmt.Sprintf("%d B (%s)", s.MessageBytes, size(s.MessageBytes))
	}
	order, mixed, seed, buffers := "parallel", yesNo(set.ShuffleSteps), "N/A", count(set.Buffers)
	if set.Serial {
		order = "serial"
	}
	if set.Pairings > 0 {
		mixed = "yes, " + several(set.Pairings, "pairing")
	}
	if set.RandomBuffer {
		seed = strconv.FormatUint(uint64(set.BufferSeed), 10)
	}
	if set.Buffers == 0 || set.Buffers == 1 {
		buffers = "None"
	}
	hosts := count(len(r.Layout.Hosts))
	if slices.Contains(r.Layout.Hosts, "") {
		hosts = unknown
	}
	retests := count(set.Retests)
	if done := len(slowestRetests(s.Sweep)); set.Retests == results.Unknown && done > 0 {
		retests = count(done)
	}
	messages := count(s.Messages)
	if s.Window > 0 {
		messages = "for " + shortTime(s.Window)
	}
	setting := func(value string) string {
		if s.Messages == results.Unknown { // a CSV records no settings
			return unknown
		}
		return value
	}
	n := int64(len(r.Run.Ranks))
	return []Field{
		{"Communication API", cmp.Or(s.Mode, unknown)},
		{"Test configuration", cmp.Or(string(s.Kernel), unknown)},
		{"Number of tasks", count(n)},
		{"Number of hosts", hosts},
		{"Domain", cmp.Or(r.Domain, "N/A")},
		{"Execution order", setting(order)},

		{"Message size", bytes},
		{"Number of messages", messages},
		{"Warm-up messages", count(s.Warmup)},
		{"Serial retests", retests},
		{"Measured", count(s.Summary.Measured) + " of " + several(n*(n-1), "cell")},
		{"Failed", count(s.Summary.Failed)},

		{"All-to-all", setting(yesNo(set.AllToAll))},
		{"Bisection", setting(yesNo(set.Bisection))},
		{"Mixed ranks", setting(mixed)},
		{"GPU memory", setting(yesNo(set.GPUMemory))},
		{"Buffer PRNG seed", setting(seed)},
		{"Multiple buffers", buffers},
	}
}

func (box *summaryBox) addAllToAll(run *results.Run, s *survey.Sweep) {
	var speedUps []string
	_, average, _ := s.Summary.Times()
	for _, a := range s.AllToAll[:min(len(s.AllToAll), 2)] {
		when := "before"
		if a.After {
			when = "after"
		}
		name := "All-to-all " + when
		if a.Failure != "" {
			box.timings = append(box.timings, []string{name, "failed: " + a.Failure})
			continue
		}
		if a.MessageBytes != s.MessageBytes {
			name += ", " + size(a.MessageBytes)
		} else if n := float64(a.Ranks); survey.Known(a.Avg) && survey.Known(average) && !run.Settings.Bisection {
			speedUps = append(speedUps, fmt.Sprintf("%.2f %s", average*n*(n-1)/a.Avg, when))
		}
		box.timings = append(box.timings,
			[]string{name, box.timing(a.Min, a.Bandwidth), box.timing(a.Avg, a.Bandwidth),
				box.timing(a.Max, a.Bandwidth)})
	}
	if len(speedUps) > 0 {
		box.derived = append(box.derived, Field{"All-to-all speed-up", strings.Join(speedUps, ", ")})
	}
}

func (box *summaryBox) addRetests(r *Report) {
	s := r.main.Sweep
	retests := slowestRetests(s)
	if len(retests) == 0 {
		return
	}
	head := "Slowest pairs: in the test -> retested alone"
	if len(retests) > listRetests {
		head += fmt.Sprintf(" (the worst %d of %d)", listRetests, len(retests))
	}
	if r.Run.Settings.Bisection {
		head += ". Retests are plain point-to-point, without the load of the bisection."
	}
	box.retests = []string{head}
	for _, retest := range retests[:min(len(retests), listRetests)] {
		again := mishap(&retest.Cell)
		if retest.Cell.Status == results.OK {
			again = box.timing(retest.Cell.Mean, s.Bandwidth)
		}
		times := ": " + box.timing(retest.First, s.Bandwidth) + " -> " + again
		room := width - 2*boxPadding - chart.Body.Width(times)
		box.retests = append(box.retests, r.Names.link(chart.Body, int32(retest.From), retest.Cell.To, room)+times)
	}
}

func (box *summaryBox) height() float64 {
	lines := len(box.settings)/boxColumns + len(box.timings) + len(box.derived) + len(box.retests)
	return float64(lines)*chart.LineHeight + float64(1+min(len(box.retests), 1))*boxGap + 2*boxPadding - 2
}

func (box *summaryBox) draw(p *sheet.Page, top float64) {
	const inner, nameRoom = width - 2*boxPadding, 125
	frame := sheet.Box{X: left, Y: top, W: width, H: box.height()}
	p.Fill(chart.Panel, frame)
	p.Frame(chart.Rule, frame)
	label := chart.Body.In(chart.Muted)
	x, y := float64(left+boxPadding), top+boxPadding+6.5
	rule := func() {
		p.Across(chart.Rule, x, x+inner, y-7.5+boxGap/2)
		y += boxGap
	}

	rows, at := len(box.settings)/boxColumns, x
	for column, room := range [boxColumns]float64{0.34 * inner, 0.40 * inner, 0.26 * inner} {
		indent := [boxColumns]float64{76, 78, 68}[column]
		for row, f := range box.settings[column*rows:][:rows] {
			p.Text(label, at, y+float64(row)*chart.LineHeight, f.Name)
			p.Text(chart.Body, at+indent, y+float64(row)*chart.LineHeight, chart.Body.Fit(f.Value, room-indent-5))
		}
		at += room
	}
	y += float64(rows) * chart.LineHeight
	rule()

	for i, row := range box.timings {
		style := chart.Body
		if i == 0 {
			style = label
		}
		p.Text(label, x, y, label.Fit(row[0], nameRoom-5))
		room := (inner - nameRoom) / float64(len(row)-1)
		for column, text := range row[1:] {
			style.Bold = i == 1
			p.Text(style, x+nameRoom+float64(column)*room, y, style.Fit(text, room-3))
		}
		y += chart.LineHeight
	}
	for _, f := range box.derived {
		p.Text(label, x, y, f.Name)
		p.Text(chart.Body, x+nameRoom, y, chart.Body.Fit(f.Value, inner-nameRoom))
		y += chart.LineHeight
	}
	for i, line := range box.retests {
		style := chart.Body
		if i == 0 {
			rule()
			style = label
		}
		p.Text(style, x, y, line)
		y += chart.LineHeight
	}
}
