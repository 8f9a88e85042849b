package pages

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/internal/base/version"
	"linktest/internal/facts/timeline"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
)

// HistoryTitle heads the pages of a history.
const HistoryTitle = "Link test history"

// These bound the pages of a history in which all has changed.
const (
	maxCourses    = 500
	maxHostPlots  = 12
	maxDriftPlots = 24
)

// historyBook draws a history with the means of a run's report.
type historyBook struct {
	*book
	*timeline.History
}

func historyReport() *Report {
	return &Report{Title: HistoryTitle, Run: &results.Run{Tool: "linktest", Version: version.Number}}
}

// DrawHistory returns the pages of a history.
func DrawHistory(h *timeline.History) []*sheet.Page {
	b := historyBook{&book{Report: historyReport()}, h}
	b.drawAll()
	b.footers()
	return b.pages
}

// HistoryChapters is DrawHistory for a web page. Each figure comes in a second width, for a phone.
func HistoryChapters(h *timeline.History) []Chapter {
	draw := func(narrow bool) []Chapter {
		b := historyBook{historyReport().newWebBook(), h}
		b.web.narrow = narrow
		b.drawAll()
		b.endFigure()
		return b.web.chapters
	}
	chapters := draw(false)
	for c, chapter := range draw(true) {
		for i, block := range chapter.Blocks {
			if block.Figure != nil {
				chapters[c].Blocks[i].Figure.Narrow = block.Figure
			}
		}
	}
	return chapters
}

func (b historyBook) drawAll() {
	b.begin("What changed")
	b.write(chart.Body.Strong(), b.Conclusion(), 2)
	b.write(chart.Body, b.Span(), 1)
	b.courses()
	b.changes()
	for _, d := range b.Fabric[:min(len(b.Fabric), maxDriftPlots)] {
		b.follow("The whole fabric", shortTopic)
		b.overRuns(d.Test, "The usual host, each compared with itself. "+b.Describe(&d)+".", &d.Plot, "")
	}
	b.hostPlots()
	b.runs()
}

var markColors = map[timeline.Mark]color.RGBA{timeline.Unknown: chart.Panel, timeline.Sound: chart.PaleGreen,
	timeline.Faster: chart.Blue, timeline.Slower: chart.Amber, timeline.Faulty: chart.Red}

// runAxis has a place of width 1 for each run.
func (b historyBook) runAxis() chart.Axis {
	const labels = 8
	axis := chart.Axis{Scale: chart.Scale{Low: -0.5, High: float64(len(b.Runs)) - 0.5}, Title: "runs, oldest first",
		Label: func(run float64) string { return b.Runs[int(run)].Started.Format(time.DateOnly) }}
	each := (len(b.Runs) + labels - 1) / labels
	for run := each / 2; run < len(b.Runs); run += each {
		axis.Marks = append(axis.Marks, float64(run))
	}
	return axis
}

// courses draws a strip for each change, below one of the verdicts.
func (b historyBook) courses() {
	const pitch, stripHeight, stripsAPage = 19, 9, 30
	verdicts := map[diagnose.Verdict]timeline.Mark{diagnose.Healthy: timeline.Sound, diagnose.Faulty: timeline.Faulty,
		diagnose.Inconclusive: timeline.Unknown}
	all := timeline.Change{ID: "the run's verdict"}
	for _, r := range b.Runs {
		all.Course += string(verdicts[diagnose.Verdict(r.Verdict)])
	}
	strips := append([]timeline.Change{all}, b.Changes[:min(len(b.Changes), maxCourses)]...)
	for some := range slices.Chunk(strips, stripsAPage) {
		b.section("The course of each part", "", float64(len(some))*pitch+datesHeight+chart.LineHeight)
		for _, c := range some {
			area := b.take(pitch)
			b.page.Text(chart.Body, left, area.Y+7.5, chart.Body.Fit(partName(c.ID), area.W))
			b.strip(sheet.Box{X: left, Y: area.Bottom() - stripHeight, W: area.W, H: stripHeight}, c.Course)
		}
		b.dates(b.take(datesHeight))
		b.legend(chart.Swatch(chart.Red, "faulty"), chart.Swatch(chart.Amber, "slower than in its own past"),
			chart.Swatch(chart.Blue, "faster"), chart.Swatch(chart.PaleGreen, "healthy"),
			chart.Swatch(chart.Panel, "not tested, or inconclusive"))
	}
}

// partName turns an ID into words: "host:n12" into "n12", and "cable:a:1,b:2" into "cable a:1 - b:2".
func partName(id string) string {
	switch kind, name, _ := strings.Cut(id, ":"); kind {
	case "host":
		return name
	case "cable", "pair":
		return kind + " " + strings.Replace(name, ",", " - ", 1)
	default:
		return strings.TrimSpace(kind + " " + name)
	}
}

const datesHeight = 46

// dates labels the runs below their strips: all if there is room, and always the last.
func (b historyBook) dates(area sheet.Box) {
	const pitch = 7.5
	var days []string
	for _, r := range b.Runs {
		days = append(days, r.Started.Format(time.DateOnly))
	}
	layout := time.DateOnly
	if len(distinct(days)) < len(b.Runs) {
		layout = "01-02 15:04"
	}
	each := area.W / float64(len(b.Runs))
	for run := len(b.Runs) - 1; run >= 0; run -= int(math.Ceil(pitch / each)) {
		x := area.X + (float64(run)+0.5)*each
		b.page.Down(chart.Edge, x, area.Y, area.Y+2)
		b.page.Text(chart.Small.Turned().Ending(), x+chart.Small.Middle(), area.Y+4, b.Runs[run].Started.Format(layout))
	}
}

// strip draws troubles last, and wide enough to show among thousands of runs. Where there is room, runs have borders.
func (b historyBook) strip(box sheet.Box, course string) {
	const narrowest, bordered = 1, 2.5
	each := box.W / float64(len(course))
	for _, mark := range []timeline.Mark{timeline.Unknown, timeline.Sound, timeline.Faster, timeline.Slower,
		timeline.Faulty} {
		for first, end := 0, 0; first < len(course); first = end {
			for end < len(course) && course[end] == course[first] {
				end++
			}
			if course[first] == mark {
				b.page.Fill(markColors[mark], sheet.Box{X: box.X + float64(first)*each, Y: box.Y,
					W: max(float64(end-first)*each, narrowest), H: box.H})
			}
		}
	}
	for run := 1; run < len(course) && each >= bordered; run++ {
		b.page.Down(sheet.Pen{Color: chart.White, Width: 0.7}, box.X+float64(run)*each, box.Y, box.Bottom())
	}
}

func (b historyBook) changes() {
	const maxLines = 3
	for _, state := range timeline.States() {
		changes := b.In(state)
		if len(changes) > 0 {
			b.section(state.Heading(), "", 2*chart.LineHeight)
		}
		for _, c := range changes[:min(len(changes), maxCourses)] {
			b.reserve(2 * chart.LineHeight)
			b.write(chart.Body, c.Summary, maxLines)
			b.write(chart.Note, c.When, maxLines)
		}
		if more := len(changes) - maxCourses; more > 0 {
			b.write(chart.Note, fmt.Sprintf("And %d more; --json lists them all.", more), 1)
		}
	}
}

func (b historyBook) hostPlots() {
	drawn := 0
	for _, c := range b.Changes {
		if c.Plot == nil || drawn == maxHostPlots {
			continue
		}
		b.follow("Hosts that changed", shortTopic)
		drawn++
		b.overRuns(partName(c.ID), c.Plot.Test+". "+c.When, c.Plot, c.Course)
	}
}

func (b historyBook) runs() {
	b.follow("Runs", shortTopic)
	skipped := chart.NewTable(chart.Words("File"), chart.Words("Why"))
	for _, s := range b.Skipped {
		skipped.Add(s.File, s.Reason)
	}
	b.table("Passed over", "", skipped)
	t := chart.NewTable(chart.Figures("Started"), chart.Words("Verdict"), chart.Words("File"), chart.Figures("Job"),
		chart.Figures("Hosts"), chart.Words("Why"))
	for _, r := range slices.Backward(b.Runs) {
		reason := r.Reason
		if diagnose.Verdict(r.Verdict) == diagnose.Healthy {
			reason = ""
		}
		t.Add(r.Started.Format("2006-01-02 15:04"), r.Verdict, r.File, r.Job, count(r.Hosts), reason)
	}
	b.table("Compared, newest first", "", t)
}
