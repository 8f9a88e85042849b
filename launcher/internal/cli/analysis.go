package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"linktest/internal/base/version"
)

// analysisCommand draws a report with the options of mympingpong's plotting tool.
func analysisCommand() *cobra.Command {
	var job reportJob
	var show bool
	opt := &job.options
	// The picture's name says how it was made, so that two views of a run do not replace each other.
	var scale, mask string
	named := func(suffix *string, word string, parse func(string) error) func(string) error {
		return func(text string) error {
			*suffix = "-" + word + strings.ReplaceAll(strings.ReplaceAll(text, " ", ""), ",", "-")
			return parse(text)
		}
	}
	cmd := &cobra.Command{
		Use:    "mympingponganalysis [-f] FILE",
		Hidden: true,
		Long: "linktest " + version.Number + `: draw a result with the options of mympingponganalysis.

Writes one PNG beside FILE, with the matrices of times, deviations and sample counts,
and prints its name. 'linktest report' has more formats and options.`,
		Args:    inputArgument,
		Version: version.Describe(version.Number, version.Commit()),
		RunE: func(cmd *cobra.Command, _ []string) error {
			job.output = strings.TrimSuffix(job.input, filepath.Ext(job.input)) + scale + mask + ".png"
			opt.Pages = []string{"summary", "mask", "deviation"}
			if err := job.run(); err != nil {
				return err
			}
			if show {
				fmt.Fprintln(cmd.ErrOrStderr(), "linktest: warning: --show opens no window; open the picture in a viewer")
			}
			fmt.Fprintln(cmd.OutOrStdout(), job.output)
			return nil
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVarP(&job.input, "input", "f", "", "result `FILE`")
	set.FuncP("latencyscale", "s", "`LOW,HIGH` of the colour scale, in microseconds",
		named(&scale, "scale", intervalFlag(&opt.MinTime, &opt.MaxTime, "us")))
	set.FuncP("latencymask", "m", "also plot only the times in `LOW,HIGH`, in microseconds",
		named(&mask, "mask", intervalFlag(&opt.MaskLow, &opt.MaskHigh, "us")))
	set.IntVarP(&opt.Bins, "bins", "b", 100, "`N` bins in a histogram")
	set.StringVarP(&opt.MatrixColors, "colormap", "c", "jet", "colour `MAP`, by its matplotlib name")
	set.Bool("save", false, "accepted; the picture is always saved")
	set.BoolVar(&show, "show", false, "accepted; no window is opened")
	helpWins(cmd)
	return cmd
}
