package pdfreport

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/pdfreport/internal/colormap"
	"linktest/pdfreport/internal/pages"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// Options say what a report shows. The zero value gives a good one. Times are seconds.
type Options struct {
	Title   string           // by default the run's; else its cluster, job and day; else Source
	Source  string           // the name of the result file
	Domain  string           // to strip from host names
	Verdict *diagnose.Result // of this run; nil leaves out the verdict, the findings and the baseline

	// Sweep is the index of the sweep on page 1. By default it is that of the
	// worst finding that has one, else the largest message size of the first mode.
	Sweep *int

	// Pages names the topics to draw, or is "all". By default HTML has all that have something
	// to show, a PDF those that a ticket needs or the run was made for, and an image "summary",
	// which is page 1. An image of several pages has them side by side.
	Pages []string

	Order            string  // of rows and columns: "rank" (the default), "host" or "switch"
	MinTime, MaxTime float64 // clip the plotted times of page 1's sweep; 0 for no limit
	MaskLow          float64 // with MaskHigh, an interval of times that gets a page of its own
	MaskHigh         float64 // 0 for no upper end
	ReplaceSlowest   bool    // plot a retest's time where it is smaller than the first
	LabelEvery       int     // label every so many rows and columns, or fewer if those would not fit
	Bins             int     // of a histogram; by default as many as ranks
	MatrixColors     string  // a colour map by its matplotlib name; by default "viridis"
	HistogramColors  string  // by default that of the matrix
	DPI              int     // of PNG, JPEG and TIFF; by default 150

	// Stage, unless it is nil, is told how long each stage took.
	Stage func(name string, took time.Duration)

	// Warn, unless it is nil, is told what the report cannot show as it was given.
	Warn func(message string)
}

// Below minDPI a block of a large matrix would be less than a pixel.
const (
	minDPI     = 72
	defaultDPI = 150
	maxDPI     = 1200
)

// Check refuses options that are wrong whatever the run.
func (o *Options) Check() error {
	_, matrixErr := colormap.Named(cmp.Or(o.MatrixColors, colormap.Default))
	_, histogramErr := colormap.Named(cmp.Or(o.HistogramColors, colormap.Default))
	return refuse(ErrOptions, cmp.Or(matrixErr, histogramErr, o.checkRanges(), o.checkPages()))
}

func (o *Options) checkRanges() error {
	switch {
	case slices.ContainsFunc([]float64{o.MinTime, o.MaxTime, o.MaskLow, o.MaskHigh},
		func(t float64) bool { return t != 0 && !survey.Known(t) }):
		return errors.New("a limit on times must lie between 1e-15 and 1e9 seconds")
	case o.MaxTime != 0 && o.MinTime >= o.MaxTime:
		return fmt.Errorf("the minimum time, %g s, must be less than the maximum time, %g s", o.MinTime, o.MaxTime)
	case o.MaskHigh != 0 && o.MaskLow >= o.MaskHigh:
		return fmt.Errorf("the mask's lower end, %g s, must be less than its upper end, %g s", o.MaskLow, o.MaskHigh)
	case o.Bins < 0 || o.Bins > pages.MaxBins:
		return fmt.Errorf("a histogram has from 1 to %d bins, not %d", pages.MaxBins, o.Bins)
	case o.LabelEvery < 0:
		return fmt.Errorf("the factor for labels must be positive, not %d", o.LabelEvery)
	case o.DPI != 0 && (o.DPI < minDPI || o.DPI > maxDPI):
		return fmt.Errorf("the resolution must be from %d to %d dpi, not %d", minDPI, maxDPI, o.DPI)
	case !slices.Contains([]string{"", "rank", "host", "switch"}, o.Order):
		return fmt.Errorf("rows are ordered by rank, host or switch, not by %q", o.Order)
	}
	return nil
}

func (o *Options) checkPages() error {
	for _, name := range o.Pages {
		if name != "all" && !slices.Contains(pages.Topics(), name) {
			return fmt.Errorf("no pages are named %q; there are %s, and all", name, strings.Join(pages.Topics(), ", "))
		}
	}
	return nil
}

// topics returns the topics to draw in a format.
func (o *Options) topics(f format, r *pages.Report) []string {
	switch {
	case slices.Contains(o.Pages, "all") || len(o.Pages) == 0 && f.write == nil:
		return pages.Topics()
	case len(o.Pages) > 0:
		return o.Pages
	case f.paged:
		return r.ForTicket()
	}
	return pages.Topics()[:1]
}

// report applies options that passed Check to a run.
func (o *Options) report(run *results.Run) (*pages.Report, error) {
	if len(run.Ranks) == 0 || len(run.Sweeps) == 0 {
		return nil, refusef(ErrEmpty, "the result has no ranks or no sweeps, so there is nothing to draw")
	}
	r := &pages.Report{
		Run: run, Verdict: o.Verdict, Source: o.Source, Domain: o.Domain,
		Title: cmp.Or(o.Title, run.Settings.Title, pages.JobTitle(run), o.Source, "Link test"),
		Sweep: o.sweep(run), Bins: o.Bins, LabelEvery: o.LabelEvery,
		Survey: survey.Options{
			Replace: o.ReplaceSlowest,
			Clip:    survey.Interval{Low: o.MinTime, High: o.MaxTime},
			Mask:    survey.Interval{Low: o.MaskLow, High: o.MaskHigh},
		},
	}
	if r.Sweep < 0 || r.Sweep >= len(run.Sweeps) {
		var list strings.Builder
		for i := range run.Sweeps {
			fmt.Fprintf(&list, "\n%4d  %s", i, pages.Describe(&run.Sweeps[i]))
		}
		return nil, refusef(ErrOptions, "the result has no sweep %d; it has:%s", r.Sweep, &list)
	}
	r.MatrixMap, _ = colormap.Named(cmp.Or(o.MatrixColors, colormap.Default))
	r.HistogramMap, _ = colormap.Named(cmp.Or(o.HistogramColors, o.MatrixColors, colormap.Default))

	var key func(rank int) string
	switch o.Order {
	case "host":
		r.Order, key = "host name", func(rank int) string { return run.Ranks[rank].Host }
	case "switch":
		paths := switchPaths(run, o.Verdict)
		if len(paths) == 0 {
			return nil, refusef(ErrOptions,
				"rows cannot be ordered by switch, because the result has no topology; give one with --topology")
		}
		// Hosts on no known switch come last.
		r.Order, key = "switch", func(rank int) string {
			return cmp.Or(paths[run.Ranks[rank].Host], "\xff"+run.Ranks[rank].Host)
		}
	}
	r.Layout = survey.NewLayout(run.Ranks, key)
	return r, nil
}

func (o *Options) sweep(run *results.Run) int {
	if o.Sweep != nil {
		return *o.Sweep
	}
	for i := 0; o.Verdict != nil && i < len(o.Verdict.Findings); i++ {
		if f := &o.Verdict.Findings[i]; f.Sweep != results.Unknown && f.Severity != diagnose.Note {
			return f.Sweep
		}
	}
	chosen := 0
	for i := range run.Sweeps {
		s, best := &run.Sweeps[i], &run.Sweeps[chosen]
		// A run that was stopped early has sweeps that it never began.
		begun := len(s.Steps) > 0 || len(best.Steps) == 0
		alike := s.Mode == best.Mode && s.Pattern == best.Pattern
		if begun && alike && cmp.Or(cmp.Compare(s.MessageBytes, best.MessageBytes),
			cmp.Compare(s.Hosts, best.Hosts)) > 0 {
			chosen = i
		}
	}
	return chosen
}

// switchPaths returns, for each host on a known switch, a name that sorts it beside its neighbours.
func switchPaths(run *results.Run, verdict *diagnose.Result) map[string]string {
	paths := map[string]string{}
	for i := range run.Ranks {
		if r := &run.Ranks[i]; strings.Contains(r.Place, ".") {
			paths[r.Host] = r.Place
		}
	}
	if verdict == nil || len(verdict.Switches) == 0 {
		return paths
	}
	clear(paths)
	for _, s := range verdict.Switches {
		// Leaves below the same switches are one group of the fabric.
		above := strings.Join(slices.Sorted(slices.Values(s.Parents)), " ")
		for _, host := range s.Hosts {
			paths[host] = above + "\x00" + s.Name + "\x00" + host
		}
	}
	return paths
}
