package pages

import (
	"slices"

	"linktest/diagnose"
	"linktest/pdfreport/internal/colormap"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// Report is a run, which has at least one rank and one sweep, and the choices about how to show it.
type Report struct {
	Run          *results.Run
	Verdict      *diagnose.Result // may be nil
	Title        string
	Source       string // the name of the result file; may be empty
	Domain       string
	Layout       *survey.Layout
	Order        string // of the layout, in words; empty for that of the ranks
	Sweep        int    // the one that is shown in detail
	Survey       survey.Options
	MatrixMap    colormap.Map
	HistogramMap colormap.Map
	Bins         int // 0 for as many as there are ranks
	LabelEvery   int

	// Read sets these.
	Names  *Names
	Sweeps []*survey.Sweep // nil where no topic needs one
	main   *survey.Sweep
	change *survey.Change // nil without a baseline
	loads  loads

	isTicket bool // see [Report.ForTicket]
}

// topic is a group of pages. It draws none if the run gives it nothing to show.
type topic struct {
	name       string
	everySweep bool // it needs more than the sweep that is shown in detail
	draw       func(*book)
}

func topics() []topic {
	return []topic{
		{"summary", false, (*book).summary},
		{"acceptance", false, (*book).acceptance},
		{"findings", false, (*book).findings},
		{"vendor", false, (*book).vendor},
		{"streams", false, (*book).streams},
		{"rails", false, (*book).rails},
		{"ring", false, (*book).ring},
		{"incast", false, (*book).incast},
		{"loaded", false, (*book).loaded},
		{"tails", false, (*book).tails},
		{"baseline", false, (*book).baseline},
		{"mask", false, (*book).mask},
		{"hosts", false, (*book).hosts},
		{"deviation", false, (*book).deviation},
		{"pairs", true, (*book).pairs},
		{"timeline", true, (*book).timeline},
		{"sizes", true, (*book).sizes},
		{"modes", true, (*book).modes},
		{"scaling", true, (*book).scaling},
		{"pairings", false, (*book).pairings},
		{"sweeps", true, (*book).gallery},
		{"ranks", false, (*book).ranks},
	}
}

// Topics names the groups of pages, in their order.
func Topics() []string {
	var names []string
	for _, t := range topics() {
		names = append(names, t.name)
	}
	return names
}

// Read goes once through the cells that the wanted topics need.
func (r *Report) Read(wanted []string, everySweep bool) error {
	for _, t := range topics() {
		everySweep = everySweep || t.everySweep && slices.Contains(wanted, t.name)
	}
	r.Names = r.newNames()
	r.Sweeps = make([]*survey.Sweep, len(r.Run.Sweeps))
	for i := range r.Sweeps {
		// Limits on the times of one sweep would blank those of another size.
		opt := survey.Options{Replace: r.Survey.Replace}
		if i == r.Sweep {
			opt = r.Survey
			opt.Detail = true
		} else if !everySweep {
			continue
		}
		var err error
		opt.Threshold = survey.Threshold(r.Run, r.Verdict)
		if r.Sweeps[i], err = survey.Read(r.Run, i, r.Layout, opt); err != nil {
			return err
		}
	}
	r.main = r.Sweeps[r.Sweep]
	if err := r.readLoads(wanted); err != nil {
		return err
	}
	if r.Verdict == nil || r.Verdict.Comparison == nil || !slices.Contains(wanted, "baseline") {
		return nil
	}
	var err error
	r.change, err = survey.Compare(r.Verdict.Comparison, survey.Threshold(r.Run, r.Verdict))
	return err
}

// Draw returns the pages of the wanted topics, after Read.
func (r *Report) Draw(wanted []string) []*sheet.Page {
	b := &book{Report: r}
	for _, t := range topics() {
		if slices.Contains(wanted, t.name) {
			t.draw(b)
		}
	}
	b.footers()
	return b.pages
}
