package cli

import (
	"cmp"
	"context"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/session"
	"linktest/launcher/internal/slurm"
)

func attachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach JOBID [PROFILE]",
		Short: "Measure beside a running Slurm job",
		Long: `Runs the test on the nodes of a job that is running, one rank on each, alongside whatever
the job is doing. The job must be yours. Root, too, must become its owner, with 'sudo -u OWNER'.`,
		Args: cobra.RangeArgs(1, 2),
	}
	r := bindRun(cmd)
	cmd.SetUsageFunc(groupedUsage)
	requeue := cmd.Flags().Bool("requeue", false, "for the SPANK plugin: move the job off the nodes that are faulty")
	cmd.Flags().Lookup("requeue").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var attached *session.Session
		err := r.run(cmd, cmp.Or(append(args[1:], "")...), func(s *session.Session) (err error) {
			attached = s
			s.Job, err = slurm.Lookup(cmd.Context(), args[0])
			return err
		})
		if *requeue && exit.Of(err) == exit.Fault {
			moveOff(cmd.Context(), attached.Job, faultyNodes(attached.Result))
		}
		return err
	}
	return cmd
}

// faultyNodes returns the nodes that the faults of a verdict name. A run that ended before it was judged has none.
func faultyNodes(result *diagnose.Result) (nodes []string) {
	if result == nil {
		return nil
	}
	for _, f := range result.Findings {
		if f.Severity == diagnose.Fault {
			nodes = append(nodes, f.Nodes...)
		}
	}
	return hostlist.Sorted(nodes)
}

// moveOff requeues the job in which this process runs, or says why not.
func moveOff(ctx context.Context, job *slurm.Job, faulty []string) {
	if len(faulty) == 0 {
		note("job %s is not requeued: the fault names no node to avoid", job.ID)
		return
	}
	note("requeueing job %s, to run without %s", job.ID, hostlist.Fold(faulty))
	signal.Ignore(syscall.SIGTERM) // Slurm's commands inherit this
	if err := job.RequeueWithout(ctx, faulty); err != nil {
		note("cannot move job %s: %v", job.ID, err)
	}
}
