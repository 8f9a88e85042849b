package pages

import (
	"image/color"
	"strings"

	"linktest/internal/base/hostlist"
	"linktest/pdfreport/internal/chart"
	"linktest/views"
)

// acceptance draws the sheet for a contract: each limit, what was measured, and who fails it.
func (b *book) acceptance() {
	const remarkLines = 3
	if b.Verdict == nil {
		return
	}
	s := views.Acceptance(b.Run, b.Verdict)
	if s == nil {
		return
	}
	b.begin("Acceptance")
	colors := map[string]color.RGBA{views.Pass: chart.Green, views.Fail: chart.Red, views.Open: chart.Amber}
	b.write(chart.Heading.In(colors[s.Outcome]), "Acceptance: "+s.Outcome, 1)
	var hosts []string
	for _, h := range b.Verdict.Hosts {
		hosts = append(hosts, h.Name)
	}
	if job := b.Run.Job; job.ID != "" {
		b.write(chart.Body, strings.TrimSuffix("Job "+job.ID+" on "+job.Cluster, " on "), 1)
	}
	b.write(chart.Body, b.Date(), 1)
	b.hostList("Tested, "+several(len(hosts), "host")+": ", hostlist.Fold(hostlist.Sorted(hosts)))

	t := chart.NewTable(chart.Words("Criterion"), chart.Words("Test"), chart.Figures("Required"),
		chart.Figures("Measured"), chart.Figures("Margin"), chart.Figures("Result"))
	for _, l := range s.Lines {
		t.Add(l.Criterion, l.Test, l.Required, l.Measured, l.Margin, l.Outcome)
	}
	b.table("Criteria", views.SheetMethod, t)
	for _, l := range s.Lines {
		if l.Hosts == "" && len(l.Remarks) == 0 {
			continue
		}
		b.section(l.Criterion+" ("+l.Test+"): "+l.Outcome, "", 2*chart.LineHeight)
		if l.Hosts != "" {
			b.hostList("Hosts that fail it: ", l.Hosts)
		}
		for _, remark := range l.Remarks {
			b.write(chart.Body, remark, remarkLines)
		}
	}
}

// hostList sets a folded host list whole, with its lines broken after commas.
func (b *book) hostList(label, hosts string) {
	line := label
	for piece := range strings.SplitAfterSeq(hosts, ",") {
		if line != "" && b.web == nil && chart.Body.Width(line+piece) > width {
			b.write(chart.Body, line, 1)
			line = ""
		}
		line += piece
	}
	b.write(chart.Body, line, 1)
}
