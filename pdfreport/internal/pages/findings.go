package pages

import (
	"fmt"
	"image/color"
	"slices"
	"strconv"
	"strings"

	"linktest/diagnose"
	"linktest/internal/base/hostlist"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/views"
)

// maxFindings is how many findings are set out and marked.
const maxFindings = 12

// maxLinedFindings is how many findings get a line at least. Faults always do.
const maxLinedFindings = 40

// findingIndent leaves room for a finding's number.
const findingIndent = 18

// VerdictColor returns the colour in which a verdict is shown.
func VerdictColor(v diagnose.Verdict) color.RGBA {
	switch v {
	case diagnose.Healthy:
		return chart.Green
	case diagnose.Faulty:
		return chart.Red
	}
	return chart.Amber
}

func severityColor(s diagnose.Severity) color.RGBA {
	switch s {
	case diagnose.Fault:
		return chart.Red
	case diagnose.Warning:
		return chart.Amber
	}
	return chart.Muted
}

// verdict draws the banner that heads page 1.
func (b *book) verdict() {
	const padding = 8
	v := b.Verdict
	if v == nil {
		return
	}
	word, style := strings.ToUpper(string(v.Verdict)), sheet.Style{Size: 10, Color: chart.White, Bold: true}
	tab := style.Width(word) + 2*padding
	lines := chart.Body.Wrap(b.Headline(), width-tab-2*padding, 2)
	banner := b.take(26)
	b.page.Fill(chart.Panel, banner)
	b.page.Fill(VerdictColor(v.Verdict), sheet.Box{X: left, Y: banner.Y, W: tab, H: banner.H})
	b.page.Text(style, left+padding, banner.Center().Y+style.Middle(), word)
	for i, line := range lines {
		offset := (float64(i) - float64(len(lines)-1)/2) * chart.LineHeight
		b.page.Text(chart.Body, left+tab+padding, banner.Center().Y+offset+chart.Body.Middle(), line)
	}
	b.y += 2
	for _, line := range b.OpenLines() {
		b.write(chart.Body, line, 2)
	}
}

// OpenLines words what is open and has no finding, with what would settle it, and the untested nodes.
func (r *Report) OpenLines() []string { return views.OpenLines(r.Verdict) }

// findings sets out what the verdict rests on, and marks the culprits in the matrix and on the topology.
func (b *book) findings() {
	if b.Verdict == nil || len(b.Verdict.Findings) == 0 {
		return
	}
	all := b.Verdict.Findings
	shown := all[:min(len(all), maxFindings)]
	b.begin("Findings")
	for i := range shown {
		b.finding(i+1, &shown[i])
	}
	// Page 1 sends the reader here for every fault.
	listed := min(len(all), max(len(Faults(b.Verdict)), maxLinedFindings))
	for i := len(shown); i < listed; i++ {
		b.findingLine(i+1, &all[i])
	}
	if len(all) > listed {
		text := "These are the first %d of %s; linktest check --json prints all."
		b.write(chart.Note, fmt.Sprintf(text, listed, several(len(all), "finding")), 1)
	}
	if command := b.Run.Settings.Command; command != "" {
		b.write(chart.Note, "To repeat the test: "+command, 6)
	}
	marksCells := func(f diagnose.Finding) bool { return accuses(&f) && len(f.Ranks)+len(f.Pairs) > 0 }
	if slices.ContainsFunc(shown, marksCells) {
		b.culpritMatrix(shown)
	}
	b.topology(AllFindings)
}

// accuses reports whether a finding has a culprit to mark. A note has none: it may tell of a repair.
func accuses(f *diagnose.Finding) bool { return f.Severity != diagnose.Note }

// badge draws the number of a finding.
func badge(p *sheet.Page, at sheet.Point, number int, f *diagnose.Finding) {
	style := chart.Small.Strong().Centered().In(chart.White)
	p.Circle(sheet.Pen{Color: chart.White}, at, badgeRadius+0.7)
	p.Circle(sheet.Pen{Color: severityColor(f.Severity)}, at, badgeRadius)
	if number < 100 { // three digits do not fit
		p.Text(style, at.X, at.Y+style.Middle(), strconv.Itoa(number))
	}
}

const badgeRadius = 5.5

// badges places the numbers of findings so that none covers another.
type badges struct {
	page   *sheet.Page
	within sheet.Box
	taken  []sheet.Point
}

func (bs *badges) place(want sheet.Point, number int, f *diagnose.Finding) {
	const pitch = 2*badgeRadius + 1.5
	// Try the place itself, then ever further to its right and left.
	for try := range 4 * maxFindings {
		at := sheet.Point{X: want.X + pitch*float64((try+1)/2*(try%2*2-1)), Y: want.Y}
		covers := func(o sheet.Point) bool { return max(o.X-at.X, at.X-o.X, o.Y-at.Y, at.Y-o.Y) < pitch-0.1 }
		if at.X >= bs.within.X && at.X <= bs.within.Right() && !slices.ContainsFunc(bs.taken, covers) {
			bs.taken = append(bs.taken, at)
			badge(bs.page, at, number, f)
			return
		}
	}
}

func (b *book) finding(number int, f *diagnose.Finding) {
	const indent, nameRoom = findingIndent, 56
	type line struct {
		name, text string
		style      sheet.Style
	}
	var lines []line
	add := func(name, text string, style sheet.Style, room float64) {
		for _, text := range style.Wrap(text, room, 4) {
			lines, name = append(lines, line{name, text, style}), ""
		}
	}
	detail := func(name, text string) { add(name, text, chart.Body, width-indent-nameRoom) }
	add("", f.Summary, chart.Body.Strong(), width-indent)
	head := len(lines)
	kind := strings.Join(append([]string{views.Label(*f)}, Standing(f)...), "; ")
	if f.Sweep >= 0 && f.Sweep < len(b.Run.Sweeps) && len(b.Run.Sweeps) > 1 {
		kind += fmt.Sprintf("; clearest in sweep %d (%s)", f.Sweep, Describe(&b.Run.Sweeps[f.Sweep]))
	}
	add("Kind", kind, chart.Body.In(severityColor(f.Severity)), width-indent-nameRoom)
	detail("Hosts", strings.ReplaceAll(hostlist.Fold(hostlist.Sorted(f.Hosts)), ",", ", "))
	detail("Adapters", strings.Join(f.Adapters, ", "))
	detail("Switches", strings.Join(f.Switches, ", "))
	detail("Ports", strings.Join(f.Ports, ", "))
	name := "Evidence"
	for _, sentence := range f.Evidence[:min(len(f.Evidence), 8)] {
		detail(name, sentence)
		name = ""
	}
	detail("Could also be", strings.Join(f.Alternatives, "; "))
	detail("Remedy", f.Remedy)

	area := b.take(float64(len(lines))*chart.LineHeight + 10)
	badge(b.page, sheet.Point{X: left + badgeRadius + 1, Y: area.Y + 6}, number, f)
	for i, l := range lines {
		x, y := float64(left+indent), area.Y+8.5+float64(i)*chart.LineHeight
		if i >= head {
			b.page.Text(chart.Body.In(chart.Muted), x, y, l.name)
			x += nameRoom
		}
		b.page.Text(l.style, x, y, l.text)
	}
	b.page.Across(chart.Rule, left, right, area.Bottom()-4)
}

func (b *book) culpritMatrix(findings []diagnose.Finding) {
	const maxBands, maxPairs, leastHeight = 6, 12, 280
	b.reserve(leastHeight + 70)
	height := min(max(bottom-b.y-b.topologyHeight()-110, leastHeight), 420)
	b.section("In the matrix: "+Describe(b.main.Sweep),
		"A bar below the matrix marks a culprit's ranks, and a square one of its pairs."+
			reduction(b.main.Times, "worst"), height+30)
	m := b.rankMatrix(b.main.Times, b.timeColors(b.main))
	b.matrix(m, height)
	square := m.Square
	spots := make([]sheet.Point, len(findings))
	// The worst finding is drawn last, over the others.
	for i := range slices.Backward(findings) {
		f := &findings[i]
		if !accuses(f) {
			continue
		}
		tint, bands := severityColor(f.Severity), b.bands(m, f.Ranks)
		spot := sheet.Point{}
		for _, band := range bands {
			column := sheet.Box{X: square.X + band.start, Y: square.Y, W: band.length, H: square.H}
			b.page.Fill(tint, sheet.Box{X: column.X, Y: square.Bottom() + 2, W: max(column.W, 1.5), H: 3})
			if spot == (sheet.Point{}) {
				spot = sheet.Point{X: column.Center().X, Y: square.Bottom() + 7 + badgeRadius}
			}
			// A frame around a narrow band would hide it, and look like slow cells itself.
			if len(bands) <= maxBands && band.length >= 4 {
				row := sheet.Box{X: square.X, Y: square.Y + band.start, W: square.W, H: band.length}
				for _, frame := range []sheet.Box{column, row} {
					b.page.Frame(sheet.Pen{Color: chart.White, Width: 1.6}, frame.Grow(0.8))
					b.page.Frame(sheet.Pen{Color: tint, Width: 0.8}, frame.Grow(0.8))
				}
			}
		}
		for _, pair := range f.Pairs[:min(len(f.Pairs), maxPairs)] {
			cell := b.cell(m, int32(pair[0]), int32(pair[1]))
			if len(bands) == 0 || f.Kind == diagnose.KindPair || f.Kind == diagnose.KindCable {
				chart.Bracket(b.page, cell)
				if spot == (sheet.Point{}) {
					spot = sheet.Point{X: cell.Center().X, Y: square.Bottom() + 7 + badgeRadius}
					b.page.Down(sheet.Pen{Color: tint, Width: 0.8, Dashed: true}, spot.X, cell.Center().Y+5, spot.Y)
				}
			}
		}
		spots[i] = spot
	}
	numbers := badges{page: b.page, within: square}
	for i, spot := range spots {
		if spot != (sheet.Point{}) {
			numbers.place(spot, i+1, &findings[i])
		}
	}
	b.y += 14
	b.legend(b.cellKeys(m, b.main)...)
}

// band is adjacent rows of a matrix, measured from its top.
type band struct{ start, length float64 }

func (b *book) bands(m *chart.Matrix, ranks []int) []band {
	marked := make([]bool, m.Grid.Side)
	for _, rank := range ranks {
		marked[int(b.Layout.Position[rank])/m.Grid.Block] = true
	}
	var bands []band
	size := m.Square.H / float64(m.Grid.Side)
	for i, is := range marked {
		switch {
		case is && i > 0 && marked[i-1]:
			bands[len(bands)-1].length += size
		case is:
			bands = append(bands, band{float64(i) * size, size})
		}
	}
	return bands
}
