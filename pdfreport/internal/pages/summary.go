package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"linktest/internal/base/units"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// summary draws page 1. The matrix gets the room that the rest leaves.
func (b *book) summary() {
	const histogramHeight = 104
	b.newPage()
	b.page.Bookmark("Summary", 0)
	b.header()
	b.verdict()
	b.faultLines()
	for _, notice := range b.Notices() {
		b.write(chart.Body.In(chart.Red), notice, 1)
	}
	b.y += 5

	s := b.main
	box := b.summaryBox(boxRate)
	boxTop := bottom - box.height()
	if b.isTicket {
		boxTop -= chart.LineHeight
		b.page.Text(chart.Note, left, bottom+1, "linktest report --pages all adds every sweep, host and retest.")
	}
	m := b.rankMatrix(s.Times, b.timeColors(s))
	retests, highlights := slowestRetests(s.Sweep), b.highlights(s)
	keys := func(rings int) []chart.Key {
		keys := b.cellKeys(m, s)
		if len(retests) > 0 {
			keys = append(keys, retestKey(rings, len(retests)))
		}
		if len(highlights) > 0 {
			keys = append(keys, chart.BracketKey(b.nameHighlights(highlights)))
		}
		return keys
	}
	caption := b.matrixCaption(m)
	below := chart.Legend(new(sheet.Page), sheet.Box{W: width}, keys(maxRetestMarks+1)...)
	below += float64(len(chart.Note.Wrap(caption, width, 3))) * chart.LineHeight
	marked := 0.0
	if len(b.culpritsIn(s)) > 0 {
		marked = culpritRoom
	}
	b.matrix(m, boxTop-b.y-histogramHeight-below-marked-16)
	b.markCulprits(m, s)
	b.y += marked
	rings := b.markRetests(m, retests)
	b.pointOut(m, highlights)
	b.legend(keys(rings)...)
	b.write(chart.Note, caption, 3)
	b.y += 3
	b.histogram(boxTop-b.y-4, s.Tally, s.Times, m.Colors)
	box.draw(b.page, boxTop)
	b.y = bottom
}

func (b *book) header() {
	const rightRoom = 165
	title := sheet.Style{Size: 18, Color: chart.Ink, Bold: true}
	for title.Size > 13 && title.Width(b.Title) > width-rightRoom {
		title.Size--
	}
	b.page.Text(title, left, 46, title.Fit(b.Title, width-rightRoom))
	subtitle := chart.Body.In(chart.Muted)
	room := float64(width)
	if len(b.Warnings(b.main)) > 0 {
		room -= rightRoom
	}
	b.page.Text(subtitle, left, 59, subtitle.Fit(b.subtitle(), room))

	b.page.Text(chart.Body.Ending(), right, 39, b.Date())
	y := 39.0
	for _, warning := range b.Warnings(b.main) {
		y += chart.LineHeight
		b.page.Text(chart.Body.Ending().Strong().In(chart.Red), right, y, warning)
	}
	b.page.Across(chart.Edge, left, right, 66)
	b.y = 71
}

// Date says when the result was written.
func (r *Report) Date() string {
	if r.Run.Written.IsZero() {
		return "Date unknown"
	}
	return r.Run.Written.Format("2006-01-02 15:04:05 MST")
}

// Warnings say how the plotted times of a sweep differ from the measured ones.
func (r *Report) Warnings(s *survey.Sweep) []string {
	var warnings []string
	if s.Clipped {
		warnings = append(warnings, "WARNING: Figures Clipped!!!")
	}
	if s.Replaced {
		warnings = append(warnings, "WARNING: Retest Times Plotted!!!")
	}
	return warnings
}

func (b *book) subtitle() string {
	parts := []string{Describe(b.main.Sweep)}
	if len(b.Run.Sweeps) > 1 {
		parts[0] += fmt.Sprintf(" (sweep %d, one of %d)", b.Sweep, len(b.Run.Sweeps))
	}
	if passes := b.main.Passes(); passes > 1 {
		parts = append(parts, fmt.Sprint(passes, " passes"))
	}
	if rounds := b.Run.Settings.Rounds; rounds > 0 {
		parts = append(parts, "a sample of "+several(rounds, "round"))
	}
	if b.Run.Settings.AcrossHosts {
		parts = append(parts, "across hosts only")
	}
	return strings.Join(append(parts, b.Origin()...), "  ·  ")
}

// JobTitle names a run by its cluster, job and day. It is empty for a run outside Slurm.
func JobTitle(run *results.Run) string {
	if run.Job.ID == "" {
		return ""
	}
	title := strings.TrimPrefix(run.Job.Cluster+", job "+run.Job.ID, ", ")
	if day := cmp.Or(run.Started, run.Written); !day.IsZero() {
		title += ", " + day.Format(time.DateOnly)
	}
	return title
}

// Origin names the job and the file, unless the title does.
func (r *Report) Origin() []string {
	var parts []string
	if job := r.Run.Job; job.ID != "" && r.Title != JobTitle(r.Run) {
		parts = append(parts, strings.TrimSuffix("Slurm job "+job.ID+" on "+job.Cluster, " on "))
	}
	if r.Source != "" && r.Title != r.Source {
		parts = append(parts, r.Source)
	}
	return parts
}

// Notices say what is missing from the run or its file, or spoils its times.
func (r *Report) Notices() []string {
	var notices []string
	if !r.Run.Complete {
		notices = append(notices, strings.TrimSuffix("The run is incomplete: "+r.Run.Stopped, ": ")+".")
	}
	if damage := r.Run.Warnings; len(damage) > 0 {
		notices = append(notices, fmt.Sprintf("The file was read with %s: %s", several(len(damage), "warning"),
			damage[0]))
	}
	if slices.ContainsFunc(r.Run.Ranks, func(rank results.Rank) bool { return rank.Shared }) {
		notices = append(notices, "Some ranks shared a core, so their times include waiting for it.")
	}
	return notices
}

// Axes says what the rows and columns of a sweep's matrix are.
func (r *Report) Axes(s *results.Sweep) string {
	text := "Row: the rank that starts the exchange. Column: its partner."
	if s.Kernel == results.Read {
		text = "Row: the rank whose memory is read. Column: the reader."
	} else if s.Pattern != results.Pairs && s.Pattern != results.Latency {
		text = "Row: the sender. Column: the receiver. A time is that of one message at the flow's rate."
	}
	if r.Order != "" {
		text += " Ordered by " + r.Order + "."
	}
	return text
}

func (b *book) matrixCaption(m *chart.Matrix) string {
	caption := b.Axes(b.main.Sweep) + reduction(m.Grid, "worst")
	if m.Colors.Log {
		caption += " The colour scale is logarithmic."
	}
	if len(b.culpritsIn(b.main)) > 0 {
		caption += " A number leads to a finding's ranks or cells."
	}
	switch lowest, _, highest := b.main.Summary.Times(); {
	case !survey.Known(lowest) || !survey.Known(highest):
	case highest < units.TimesFrom*lowest:
		caption += " The slowest cell takes " + percent(highest/lowest-1) + " longer than the fastest."
	default:
		caption += " The slowest cell takes " + units.Factor(highest/lowest) + " as long as the fastest."
	}
	return caption
}
