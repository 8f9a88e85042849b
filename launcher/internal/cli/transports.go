package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"linktest/cgo"
	"linktest/internal/base/units"
	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/profile"
)

func transportsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "transports",
		Short: "List the modes that work on this host, and why the others do not",
		Args:  cobra.NoArgs,
	}
	var flags profile.Flags
	flags.Share(cmd.Flags(), "device", "provider", "mpi-library", "use-gpu-memory")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options := coordinator.Options(flags.Alone())
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		for _, t := range cgo.Transports() {
			library, devices, err := describe(t, options)
			if err != nil {
				fmt.Fprintf(table, "%s\tunavailable\t%s\n", t.Name, strings.Join(strings.Fields(err.Error()), " "))
				continue
			}
			fmt.Fprintf(table, "%s\tready\t%s\n", t.Name, library)
			for _, d := range devices {
				if d.Name == "" {
					continue
				}
				rate := ""
				if d.Rate > 0 {
					rate = units.Rate(d.Rate)
				}
				fmt.Fprintf(table, "\t\t%s\n", strings.Join(strings.Fields(d.Name+" "+d.Address+" "+d.Link+" "+rate), " "))
			}
		}
		return table.Flush()
	}
	return cmd
}

func describe(t cgo.Transport, options cgo.Options) (library string, devices []cgo.Device, err error) {
	if library, err = t.Library(options); err == nil && t.Devices != nil {
		if devices, err = t.Devices(options); err != nil {
			err = fmt.Errorf("%s: %w", library, err)
		}
	}
	return library, devices, err
}
