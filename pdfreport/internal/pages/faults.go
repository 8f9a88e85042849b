package pages

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/internal/base/hostlist"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/views"
)

// maxFaultLines leave the matrix of page 1 a quarter of the page.
const maxFaultLines = 14

const faultLineHeight = 2*badgeRadius + 1.5

// Faults returns the findings that make the verdict faulty. They come first among the findings.
func Faults(v *diagnose.Result) []diagnose.Finding {
	end := slices.IndexFunc(v.Findings, func(f diagnose.Finding) bool { return f.Severity != diagnose.Fault })
	if end < 0 {
		return v.Findings
	}
	return v.Findings[:end]
}

// HostList returns the hosts that findings name, as Slurm takes them.
func (r *Report) HostList(findings ...diagnose.Finding) string {
	var names []string
	for _, f := range findings {
		for _, host := range f.Hosts {
			if i, ok := r.Layout.Index[host]; ok && r.Node(i) != "" {
				host = r.Node(i)
			}
			names = append(names, host)
		}
	}
	return hostlist.Fold(hostlist.Sorted(names))
}

// Node returns Slurm's name for a host of the layout, if it is known.
func (r *Report) Node(host int32) string { return r.Run.Ranks[r.Layout.Members[host][0]].Node }

// Headline returns the reason for the verdict. Where that only quotes the first fault,
// which stands right below it, it counts the findings instead.
func (r *Report) Headline() string {
	v := r.Verdict
	faults := Faults(v)
	if len(faults) == 0 || !strings.Contains(v.Reason, strings.TrimSuffix(faults[0].Summary, ".")) {
		return v.Reason
	}
	text := several(len(faults), "fault")
	warnings := 0
	for _, f := range v.Findings {
		if f.Severity == diagnose.Warning {
			warnings++
		}
	}
	if warnings > 0 {
		text += " and " + several(warnings, "warning")
	}
	return text + " in a test of " + several(len(r.Layout.Hosts), "host") + "."
}

// Standing returns the cause of a finding and how sure it is, as far as they are known.
func Standing(f *diagnose.Finding) []string {
	var words []string
	if f.Cause != "" {
		words = append(words, "cause: "+string(f.Cause))
	}
	if f.Confidence != nil {
		words = append(words, views.Sureness(*f.Confidence))
	}
	if f.Confirmed {
		words = append(words, "confirmed by retests")
	}
	return words
}

// faultLines gives each fault a line on page 1, and its remedy if they are few.
// Without a fault, the first warnings have them.
func (b *book) faultLines() {
	const warningLines, few, remedyLines = 3, 4, 2
	if b.Verdict == nil {
		return
	}
	listed, noun, room := Faults(b.Verdict), "fault", maxFaultLines
	if len(listed) == 0 {
		notes := func(f diagnose.Finding) bool { return !accuses(&f) }
		listed, noun, room = slices.DeleteFunc(slices.Clone(b.Verdict.Findings), notes), "warning", warningLines
	}
	if len(listed) > room {
		room-- // for the line on the rest
	}
	for i := range listed[:min(len(listed), room)] {
		b.findingLine(i+1, &listed[i])
		if len(listed) > few {
			continue
		}
		for _, line := range chart.Body.Wrap(b.advice(&listed[i]), width-findingIndent, remedyLines) {
			b.page.Text(chart.Body, left+findingIndent, b.take(chart.LineHeight).Y+6.5, line)
		}
	}
	if len(listed) <= room {
		return
	}
	text := fmt.Sprintf("%s, listed under Findings", several(len(listed)-room, "more "+noun))
	if hosts := b.HostList(listed[room:]...); hosts != "" {
		text += ", on " + hosts
	}
	y := b.take(faultLineHeight).Center().Y + chart.Body.Middle()
	b.page.Text(chart.Body, left+findingIndent, y, chart.Body.Fit(text, width-findingIndent))
}

// advice says what to do about a finding. If the verdict leaves it open, that is to settle it.
func (r *Report) advice(f *diagnose.Finding) string {
	for _, open := range r.Verdict.Open {
		if open.ID == f.ID && len(f.Alternatives) > 0 {
			return "Could be: " + strings.Join(f.Alternatives, "; ") + ". " + open.Remedy
		}
	}
	return f.Remedy
}

// findingLine sets a finding in one line. Its summary has the first claim on the room.
func (b *book) findingLine(number int, f *diagnose.Finding) {
	const gap = 10
	middle := b.take(faultLineHeight).Center().Y
	badge(b.page, sheet.Point{X: left + badgeRadius + 1, Y: middle}, number, f)
	style, room := chart.Body.Strong(), float64(width-findingIndent)
	if style.Width(f.Summary) > room {
		style = chart.Body
	}
	y := middle + style.Middle()
	room -= b.page.Text(style, left+findingIndent, y, style.Fit(f.Summary, room)) + gap
	for words := Standing(f); len(words) > 0; words = words[:len(words)-1] {
		if text := strings.Join(words, "; "); chart.Note.Width(text) <= room {
			b.page.Text(chart.Note.Ending(), right, y, text)
			return
		}
	}
}
