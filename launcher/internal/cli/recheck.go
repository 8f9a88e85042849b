package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/drain"
	"linktest/launcher/internal/profile"
)

const guardName = "recheck-guard"

func recheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recheck [PROFILE] [flags] [-- SBATCH OPTIONS]",
		Short: "Test the nodes that linktest drained, and resume the healthy ones",
		Long: `Recheck repeats the test that drained a node, with its limits, from the result file that the
drain's reason names. It tests against idle nodes in service, waits for the result, and resumes
the nodes that are healthy. It needs the privilege of a Slurm administrator.

A profile or flags that ask for anything else add a second test, and a node must pass both.
If the file is gone, or its test cannot be repeated, the node stays drained.

A reservation keeps other jobs away while the drain is lifted to start the test. Whatever
interrupts it, unproven nodes stay drained. Results go to ` + drain.ResultFile + `.
The exit status is 0 if all were resumed, 3 if one is still faulty, and 4 if one could not be judged.`,
		Example: `  linktest recheck --reservation maint
  linktest recheck --nodelist n06 --threshold 5%`,
	}
	var r drain.Recheck
	cmd.Flags().StringVar(&r.Nodes, "nodelist", "", "recheck only these `nodes`")
	cmd.Flags().StringVar(&r.Partners, "partners", "", "take the partners from these known-good `nodes`")
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "print who would be tested against whom, and change nothing")
	load := bindJob(cmd, map[string]string{
		"partition":   "partition to run in (default: that of the first drained node)",
		"reservation": "take the partners from this reservation", "time": "time limit of each test, as for sbatch",
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, name := range []string{"output", "nodes", "chdir", "focus", "resume"} {
			if cmd.Flags().Changed(name) {
				return exit.Usagef("recheck sets --%s itself", name)
			}
		}
		request, p, err := load(args)
		if err != nil {
			return err
		}
		inputs, done, err := loadInputs(p) // the job would fail for a bad one
		if err != nil {
			return err
		}
		done()
		r.Topology = inputs.Topology
		self, err := os.Executable()
		if err != nil {
			return err
		}
		r.Request, r.Guard, r.Out, r.Progress = request, []string{self, guardName}, cmd.OutOrStdout(), cmd.ErrOrStderr()
		r.Open = func(source drain.Source) (*drain.Original, error) { return openOriginal(source, p) }
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		// Losing the reader of the output must not end the process halfway.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		return r.Run(ctx)
	}
	return cmd
}

// openOriginal judges the result that drained a node as the drain did. Wanted are the user's settings.
func openOriginal(source drain.Source, wanted *profile.Profile) (*drain.Original, error) {
	if source.File == "" {
		return nil, errors.New("its reason names no result file")
	}
	var judge judgeFlags
	flags := pflag.NewFlagSet("check", pflag.ContinueOnError)
	judge.bind(flags)
	if err := flags.Parse(source.Flags); err != nil {
		return nil, fmt.Errorf("the flags in its reason: %w", err)
	}
	input, err := judge.open(source.File)
	if err != nil {
		return nil, err
	}
	o := &drain.Original{Run: input.run, Baseline: input.options.Baseline, Close: input.close}
	if o.Result, err = input.verdict(); err == nil {
		o.Tests, err = wanted.Rechecks(o.Run, source.File, judge.settings.Alone())
	}
	if err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// guardCommand is the process that recheck starts to restore the drains should it be killed.
func guardCommand() *cobra.Command {
	return &cobra.Command{Use: guardName, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		return drain.Guard(cmd.InOrStdin())
	}}
}
