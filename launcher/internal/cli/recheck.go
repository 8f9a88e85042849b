package cli

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/outcome/resultfile"
	"linktest/launcher/internal/drain"
	"linktest/sionfile"
)

const guardName = "recheck-guard"

func recheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recheck [PROFILE] [flags] [-- SBATCH OPTIONS]",
		Short: "Test the nodes that linktest drained, and resume the healthy ones",
		Long: `Recheck tests the nodes that linktest drained against idle nodes in service, waits for the
result, and resumes those that are healthy. It needs the privilege of a Slurm administrator.

A reservation keeps other jobs away while the drain is lifted to start the test. Whatever
interrupts it, unproven nodes stay drained. Results go to ` + drain.ResultFile + `.
The exit status is 0 if all were resumed, 3 if one is still faulty, and 4 if one could not be judged.`,
		Example: "  linktest recheck acceptance.toml --reservation maint",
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
		r.Judge = func(path string) (*diagnose.Result, error) {
			file, err := sionfile.Open(path)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			if !file.Run.Complete {
				return nil, fmt.Errorf("the test in %s stopped early", path)
			}
			return resultfile.Judge(file.Run, path, diagnose.Options{})
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		// Losing the reader of the output must not end the process halfway.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		return r.Run(ctx)
	}
	return cmd
}

// guardCommand is the process that recheck starts to restore the drains should it be killed.
func guardCommand() *cobra.Command {
	return &cobra.Command{Use: guardName, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		return drain.Guard(cmd.InOrStdin())
	}}
}
