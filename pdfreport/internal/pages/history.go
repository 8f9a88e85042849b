package pages

import (
	"fmt"
	"image/color"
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
	for i, page := range b.pages {
		page.Text(chart.Note.Centered(), sheet.A4Width/2, bottom+19,
			fmt.Sprintf("Page %d of %d, drawn with linktest %s", i+1, len(b.pages), version.Number))
	}
	return b.pages
}

// HistoryChapters is DrawHistory for a web page.
func HistoryChapters(h *timeline.History) []Chapter {
	b := historyBook{historyReport().newWebBook(), h}
	b.drawAll()
	b.endFigure()
	return b.web.chapters
}

func (b historyBook) drawAll() {
	b.begin("What changed")
	b.write(chart.Body.Strong(), b.Conclusion(), 2)
	b.write(chart.Body, b.Span(), 1)
	b.courses()
	b.changes()
	if len(b.Fabric) > 0 {
		b.follow("The whole fabric")
	}
	for _, d := range b.Fabric[:min(len(b.Fabric), maxDriftPlots)] {
		b.overRuns(d.Test, "The usual host, each compared with itself. "+b.Describe(&d)+".", &d.Plot, "")
	}
	b.hostPlots()
	b.runs()
}

var markColors = map[timeline.Mark]color.RGBA{timeline.Unknown: chart.Panel, timeline.Sound: chart.Pale,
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
	const nameWidth, stripHeight, stripsAPage = 120, 11, 50
	verdicts := map[diagnose.Verdict]timeline.Mark{diagnose.Healthy: timeline.Sound, diagnose.Faulty: timeline.Faulty,
		diagnose.Inconclusive: timeline.Unknown}
	all := timeline.Change{ID: "verdict"}
	for _, r := range b.Runs {
		all.Course += string(verdicts[diagnose.Verdict(r.Verdict)])
	}
	strips := append([]timeline.Change{all}, b.Changes[:min(len(b.Changes), maxCourses)]...)
	for first := 0; first < len(strips); first += stripsAPage {
		some := strips[first:min(first+stripsAPage, len(strips))]
		height := float64(len(some)) * stripHeight
		b.section("The course of each part", "", height+chart.AxisBelow+chart.LineHeight)
		area := b.take(height + chart.AxisBelow)
		box := sheet.Box{X: left + nameWidth, Y: area.Y, W: width - nameWidth - 16, H: height}
		for i, c := range some {
			y := box.Y + float64(i)*stripHeight
			b.page.Text(chart.Body, left, y+7.5, chart.Body.Fit(c.ID, nameWidth-6))
			b.strip(sheet.Box{X: box.X, Y: y, W: box.W, H: stripHeight - 2}, c.Course)
		}
		b.runAxis().Below(b.page, box)
		b.legend(chart.Swatch(chart.Red, "faulty"), chart.Swatch(chart.Amber, "slower than in its own past"),
			chart.Swatch(chart.Blue, "faster"), chart.Swatch(chart.Pale, "sound"),
			chart.Swatch(chart.Panel, "not tested, or no answer"))
	}
}

// strip draws troubles last, and wide enough to show among thousands of runs.
func (b historyBook) strip(box sheet.Box, course string) {
	const narrowest = 1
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
		if drawn == 0 {
			b.follow("Hosts that changed")
		}
		drawn++
		b.overRuns(c.ID, c.Plot.Test+". "+c.When, c.Plot, c.Course)
	}
}

func (b historyBook) runs() {
	b.follow("Runs")
	skipped := chart.NewTable(chart.Words("File"), chart.Words("Why"))
	for _, s := range b.Skipped {
		skipped.Add(s.File, s.Reason)
	}
	b.table("Passed over", "", skipped)
	t := chart.NewTable(chart.Figures("Started"), chart.Words("File"), chart.Figures("Job"), chart.Figures("Hosts"),
		chart.Words("Verdict"), chart.Words("Why"))
	for _, r := range b.Runs {
		reason := r.Reason
		if diagnose.Verdict(r.Verdict) == diagnose.Healthy {
			reason = ""
		}
		t.Add(r.Started.Format("2006-01-02 15:04"), r.File, r.Job, count(r.Hosts), r.Verdict, reason)
	}
	b.table("Compared", "", t)
}
