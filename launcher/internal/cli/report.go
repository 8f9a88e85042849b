package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"linktest/internal/base/keep"
	"linktest/internal/base/units"
	"linktest/internal/base/version"
	"linktest/pdfreport"
)

// reportJob is a report to draw.
type reportJob struct {
	input, output string
	keep          bool // an existing output
	options       pdfreport.Options
	judge         judgeFlags
}

func reportCommand() *cobra.Command {
	var job reportJob
	var sweep int
	var onePage, verbose bool
	opt := &job.options
	cmd := &cobra.Command{
		Use:   "report FILE [-o OUT]",
		Short: "Draw the report of a result",
		Long: "linktest " + version.Number + `: draw the report of a result, with its verdict.

The extension of OUT picks the format: .pdf, .html, .png, .svg, .eps, .jpg or .tiff.
Without -o, the report is a PDF beside FILE, and an earlier one is kept.
A PDF has what a ticket needs, HTML has all, and an image page 1; see --pages.
In an option's name, _ and - are the same. The exit status is 0 for any result that
can be read, whatever it shows.`,
		Example: `  linktest report run.sion
  linktest report run.sion -o run.html --order switch
  linktest report after.sion -o change.png --baseline before.sion --pages baseline`,
		Args:    inputArgument,
		Version: version.Describe(version.Number, version.Commit()),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("sweep") {
				opt.Sweep = &sweep
			}
			if onePage {
				opt.Pages = []string{"summary"}
			}
			if verbose {
				opt.Stage = func(name string, took time.Duration) {
					fmt.Fprintf(cmd.ErrOrStderr(), "%-18s %8.3f s\n", name, took.Seconds())
				}
			}
			if cmd.Flags().Changed("output") {
				return job.run()
			}
			return job.runBeside(cmd.OutOrStdout())
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVarP(&job.input, "input", "i", "",
		"result `FILE` of linktest, LinkTest 1.2 or mympingpong, or a CSV of pairs, in place of the argument")
	set.StringVarP(&job.output, "output", "o", "", "`FILE` to write (default: the result's name with .pdf)")
	set.StringVarP(&opt.Title, "title", "t", "", "`TEXT` at the top (default: the run's title, else its job or file)")
	set.StringVarP(&opt.Domain, "domain", "d", "", "`DOMAIN` to strip from host names")
	set.IntVar(&sweep, "sweep", 0, "show sweep `N`, counted from 0, on page 1 (default: that of the worst finding, else the largest size)")
	set.BoolVar(&onePage, "one-page", false, "draw page 1 only")
	set.StringSliceVar(&opt.Pages, "pages", nil, "draw only these `TOPICS`: summary, acceptance, findings, vendor,\n"+
		"streams, rails, ring, incast, loaded, tails, baseline, mask, hosts, deviation,\n"+
		"pairs, timeline, sizes, modes, scaling, pairings, sweeps, ranks; or all")
	set.StringVar(&opt.Order, "order", "rank", "order rows and columns by `KEY`: rank, host or switch")
	bindPlotFlags(set, opt)
	job.judge.bind(set)
	set.BoolVar(&verbose, "verbose", false, "print the time that each stage took")
	cmd.MarkFlagsMutuallyExclusive("one-page", "pages")
	helpWins(cmd)
	return cmd
}

func bindPlotFlags(set *pflag.FlagSet, opt *pdfreport.Options) {
	timeFlag := func(seconds *float64) func(string) error {
		return func(text string) (err error) { *seconds, err = units.ParseSeconds(text); return err }
	}
	set.Func("min-time", "plot shorter times as this `TIME`, in seconds or with a unit", timeFlag(&opt.MinTime))
	set.Func("max-time", "plot longer times as this `TIME`", timeFlag(&opt.MaxTime))
	set.Func("mask", "add a page with only the times in `LOW,HIGH`, such as 2us,5us", intervalFlag(&opt.MaskLow, &opt.MaskHigh, ""))
	set.BoolVar(&opt.ReplaceSlowest, "replace-slowest", false, "plot a retest's time where it is smaller than the first")
	set.IntVar(&opt.LabelEvery, "downsampling-factor-matrix-ticks", 0, "label every `K`-th row and column, or fewer if those would not fit")
	set.IntVar(&opt.Bins, "bins", 0, "`N` bins in a histogram (default: as many as ranks)")
	set.StringVar(&opt.MatrixColors, "indexed-image-colormap", "viridis", "colour `MAP` of the matrices: viridis, plasma, inferno, magma, cividis,\n"+
		"turbo, jet, rainbow, coolwarm or gray; _r at the end reverses it")
	set.StringVar(&opt.HistogramColors, "histogram-colormap", "", "colour `MAP` of the histogram (default: that of the matrix)")
	set.IntVar(&opt.DPI, "dpi", 150, "`N` pixels an inch in PNG, JPEG and TIFF, from 72 to 1200")
}

// intervalFlag returns the parser of "LOW,HIGH". It appends unit to both times, and leaves an empty end open.
func intervalFlag(low, high *float64, unit string) func(string) error {
	return func(text string) error {
		ends := strings.Split(text, ",")
		if len(ends) != 2 {
			return errors.New("write two times with a comma between them")
		}
		for i, end := range []*float64{low, high} {
			if strings.TrimSpace(ends[i]) == "" {
				continue
			}
			var err error
			if *end, err = units.ParseSeconds(ends[i] + unit); err != nil {
				return err
			}
		}
		if *low == 0 && *high == 0 {
			return errors.New("the interval needs an end above zero")
		}
		return nil
	}
}

// helpWins makes -h print the help even after an option that is wrong.
func helpWins(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		for _, arg := range os.Args[1:] {
			if arg == "-h" || arg == "--help" {
				return pflag.ErrHelp
			}
		}
		return err
	})
}

// runBeside draws a PDF beside the result, and prints its name.
func (job *reportJob) runBeside(w io.Writer) error {
	stem := job.input
	for _, extension := range []string{".sion", ".h5", ".csv", ".tsv"} {
		stem = strings.TrimSuffix(stem, extension)
	}
	job.output, job.keep = stem+".pdf", true
	if err := job.run(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, "Report:", job.output)
	return err
}

// makeWay keeps an earlier report whose name the user did not choose.
func (job *reportJob) makeWay() error {
	if err := keep.CheckNoResult(job.output); err != nil || !job.keep {
		return err
	}
	kept, err := keep.Aside(job.output)
	if kept != "" {
		note("kept the existing %s as %s", job.output, kept)
	}
	return err
}

func (job *reportJob) run() error {
	opt := job.options
	if err := cmp.Or(pdfreport.CheckFormat(job.output), opt.Check(), job.judge.spare(job.input, job.output)); err != nil {
		return err
	}
	start := time.Now()
	stage := func(name string) {
		if opt.Stage != nil {
			opt.Stage(name, time.Since(start))
		}
		start = time.Now()
	}
	input, err := job.judge.open(job.input)
	if err != nil {
		return err
	}
	defer input.close()
	run := input.run
	stage("open the files")
	if opt.Verdict, err = input.verdict(); err != nil {
		return err
	}
	stage("find the verdict")
	if err := job.makeWay(); err != nil {
		return err
	}
	opt.Source = filepath.Base(job.input)
	opt.Warn = func(message string) { note("warning: %s", message) }
	return pdfreport.Write(job.output, run, opt)
}
