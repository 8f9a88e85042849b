package cli

import (
	"context"

	"github.com/spf13/cobra"

	"linktest/diagnose"
	"linktest/launcher/internal/drain"
	"linktest/results"
)

// drainLimit is a flag that refuses a bad limit before any work is done.
type drainLimit struct{ text *string }

func (l drainLimit) String() string { return *l.text }
func (drainLimit) Type() string     { return "limit" }
func (l drainLimit) Set(text string) error {
	*l.text = text
	_, err := drain.ParseLimit(text, 1)
	return err
}

// bindDrain adds the flags of --drain to a command, and returns what acts on them once there is a verdict.
func bindDrain(cmd *cobra.Command) func(ctx context.Context, run *results.Run, r *diagnose.Result, file string) error {
	options := drain.Options{Limit: "10%"}
	wanted := cmd.Flags().Bool("drain", false, "drain the nodes that have a confirmed host fault")
	cmd.Flags().Var(drainLimit{&options.Limit}, "drain-limit", "drain nothing if more nodes than this number or share are at fault")
	cmd.Flags().BoolVar(&options.DryRun, "drain-dry-run", false, "only print the commands that would drain")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "the same as --drain-dry-run")
	return func(ctx context.Context, run *results.Run, r *diagnose.Result, file string) error {
		if !*wanted && !options.DryRun {
			return nil
		}
		options.Out = cmd.OutOrStdout()
		return drain.Drain(ctx, run, r, file, options)
	}
}
