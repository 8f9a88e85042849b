package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/export"
	"linktest/launcher/internal/resultfile"
	"linktest/launcher/internal/status"
	"linktest/launcher/internal/summary"
	"linktest/results"
)

// openResult opens a result of any kind, and prints its warnings.
func openResult(path string) (*results.Run, func() error, error) {
	run, closeFile, err := resultfile.Open(path)
	if err != nil {
		return nil, nil, err
	}
	if status.IsLive(run, path) {
		note("%s is live: its run is still going on, and 'linktest status' says how far it is", path)
		return run, closeFile, nil
	}
	for _, warning := range run.Warnings {
		note("warning: %s: %s", path, warning)
	}
	return run, closeFile, nil
}

func inspectCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Print the settings and the summary of a result",
		Long: `Print the settings and the summary of a result.

FILE is a result of linktest, also one that is still being written, of LinkTest 1.2
or of mympingpong, or a CSV of pairs. The exit status is 0 for any file that can be read.`,
		Example: "  linktest inspect run.sion\n  linktest inspect run.sion --json | jq '.sweeps[0].avg_s'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, closeFile, err := openResult(args[0])
			if err != nil {
				return err
			}
			defer closeFile() //nolint:errcheck // only read
			if asJSON {
				return export.Describe(cmd.OutOrStdout(), run)
			}
			return summary.Write(cmd.OutOrStdout(), run)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON for programs")
	return cmd
}

func exportCommand() *cobra.Command {
	var output string
	var sweep uint16
	cmd := &cobra.Command{
		Use:   "export FILE -o OUT",
		Short: "Write the cells of a result for other programs",
		Long: `Write the cells of a result for other programs. The extension of OUT picks the format:

  .csv    a line for each cell; "-o -" prints it
  .json   what "inspect --json" prints, and a list of the cells
  .npz    NumPy arrays of every figure, for all sweeps
  .npy    a NumPy matrix of the mean times of one sweep
  .h5     one sweep in the HDF5 layout of mympingpong
  .sion   one sweep in the layout of LinkTest 1.2`,
		Example: "  linktest export run.sion -o cells.csv\n  linktest export run.sion --sweep 2 -o means.npy",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen := export.AllSweeps
			if cmd.Flags().Changed("sweep") {
				chosen = int(sweep)
			}
			return runExport(cmd, args[0], output, chosen)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write")
	cmd.Flags().Uint16Var(&sweep, "sweep", 0, "write only the sweep of this `number`, counted from 0")
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}

func runExport(cmd *cobra.Command, input, output string, sweep int) error {
	run, closeFile, err := openResult(input)
	if err != nil {
		return err
	}
	defer closeFile() //nolint:errcheck // only read
	if output == "-" {
		return export.CSV(cmd.OutOrStdout(), run, sweep)
	}
	source, _ := os.Stat(input)
	if existing, err := os.Stat(output); err == nil && (os.SameFile(source, existing) || !existing.Mode().IsRegular()) {
		return exit.Usagef("%s is the input, or is not a regular file; choose another name", output)
	}
	kept, err := export.File(output, run, sweep)
	if kept != "" {
		note("kept the existing %s as %s", output, kept)
	}
	if err != nil {
		return fmt.Errorf("cannot export to %s: %w", output, err)
	}
	return nil
}
