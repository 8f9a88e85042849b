package cli

import (
	"github.com/spf13/cobra"

	"linktest/launcher/internal/profile"
)

// bindDrain adds the flags of --drain to a command that does not measure.
func bindDrain(cmd *cobra.Command) *profile.Flags {
	flags := new(profile.Flags)
	flags.Share(cmd.Flags(), "drain", "drain-broken", "drain-limit", "drain-dry-run")
	short := *cmd.Flags().Lookup("drain-dry-run")
	short.Name, short.Usage = "dry-run", "the same as --drain-dry-run"
	cmd.Flags().AddFlag(&short)
	return flags
}
