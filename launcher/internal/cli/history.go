package cli

import (
	"cmp"
	"encoding/json"

	"github.com/spf13/cobra"

	"linktest/internal/base/keep"
	"linktest/internal/base/units"
	"linktest/launcher/internal/history"
	"linktest/launcher/internal/profile"
	"linktest/pdfreport"
)

func historyCommand() *cobra.Command {
	var asJSON bool
	var output string
	cmd := &cobra.Command{
		Use:   "history FILE|FOLDER...",
		Short: "Say what changed over many runs, and since when",
		Long: `Compares results with each other: what is faulty or slower than in its own past and since which run,
what was repaired, what fails now and then, and how the whole fabric has drifted.

The results may come in any order and have different nodes. Only like tests are compared. A damaged
file is named and passed over. The exit status is 0 whatever the results show.

A CSV of pairs is dated by its name, as in osu-2026-01-05.csv, or else by the time of the file.`,
		Example: "  linktest history /var/lib/linktest\n  linktest history nightly-*.sion -o history.html",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON for programs")
	cmd.Flags().StringVarP(&output, "output", "o", "", "also draw a `REPORT`, such as history.pdf or history.html")
	var settings profile.Flags
	settings.Share(cmd.Flags(), "units")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if output != "" {
			if err := cmp.Or(pdfreport.CheckFormat(output), keep.CheckNoResult(output)); err != nil {
				return err
			}
		}
		h, err := history.Read(args, units.Style(settings.Alone().Units))
		for _, skipped := range h.Skipped {
			note("warning: passed over %s: %s", skipped.File, skipped.Reason)
		}
		if err != nil {
			return err
		}
		if asJSON {
			err = writeJSON(cmd.OutOrStdout(), h)
		} else {
			err = h.Write(cmd.OutOrStdout())
		}
		if err != nil || output == "" {
			return err
		}
		data, err := json.Marshal(h)
		if err != nil {
			return err
		}
		return pdfreport.WriteHistory(output, data)
	}
	return cmd
}
