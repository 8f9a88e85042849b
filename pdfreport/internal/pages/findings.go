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

var verdictColors = map[diagnose.Verdict]color.RGBA{diagnose.Healthy: chart.Green, diagnose.Faulty: chart.Red,
	diagnose.Inconclusive: chart.Amber}

var severityColors = map[diagnose.Severity]color.RGBA{diagnose.Fault: chart.Red, diagnose.Warning: chart.Amber,
	diagnose.Note: chart.Muted}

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
	b.page.Fill(verdictColors[v.Verdict], sheet.Box{X: left, Y: banner.Y, W: tab, H: banner.H})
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

// findings sets out what the verdict rests on, and marks the culprits on the topology.
func (b *book) findings() {
	if b.Verdict == nil || len(b.Verdict.Findings) == 0 {
		return
	}
	all := b.Verdict.Findings
	shown := all[:min(len(all), maxFindings)]
	b.follow("Findings", shortTopic)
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
	b.topology(AllFindings)
}

// accuses reports whether a finding has a culprit to mark. A note has none: it may tell of a repair.
func accuses(f *diagnose.Finding) bool { return f.Severity != diagnose.Note }

// badge draws the number of a finding.
func badge(p *sheet.Page, at sheet.Point, number int, f *diagnose.Finding) {
	style := chart.Small.Strong().Centered().In(chart.White)
	p.Circle(sheet.Pen{Color: chart.White}, at, badgeRadius+0.7)
	p.Circle(sheet.Pen{Color: severityColors[f.Severity]}, at, badgeRadius)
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
	add("Kind", kind, chart.Body.In(severityColors[f.Severity]), width-indent-nameRoom)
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
