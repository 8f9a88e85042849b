package cli

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/slurmrest"
	"linktest/launcher/internal/submit"
)

func submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [PROFILE] [flags] [-- SBATCH OPTIONS]",
		Short: "Submit a run as a Slurm job",
		Long: `Submit validates a profile, submits it as a job and prints the job's id.

The profile's #SBATCH lines ask for the nodes; flags beat them. The common options of sbatch,
such as --account, work as flags, and any other goes after "--". The flags of run apply too.
With --reservation and no word on the job's size, it tests the whole reservation.
With --focus it picks idle partners, and with --resume the nodes of that result.
Without a profile, the job has its nodes to itself and writes linktest-JOBID.sion.`,
		Example: `  linktest submit linktest.toml --nodes 64 --time 15 --wait
  linktest submit acceptance.toml --reservation maint --idle -- --switches=4
  linktest submit --focus n06 --wait
  SLURM_JWT=... linktest submit linktest.toml --rest https://slurm.example.org`,
	}
	flags := cmd.Flags()
	wait := flags.Bool("wait", false, "follow the job, and exit with the run's status")
	dryRun := flags.Bool("dry-run", false, "print what would be sent, and submit nothing")
	idle := flags.Bool("idle", false, "test all nodes of the partition, reservation or node list that are idle now")
	rest := flags.String("rest", "", "submit through slurmrestd at this `URL`: http://HOST:PORT, https://HOST or unix:PATH")
	tokenFile := flags.String("token-file", "", "read slurmrestd's token from this `file` instead of SLURM_JWT")
	load := bindJob(cmd, map[string]string{
		"nodes": "number of nodes", "nodelist": "nodes to test, as a host list; it sets their number",
		"partition":   "partition to run in",
		"reservation": "reservation to run in", "time": "time limit, as for sbatch",
	})
	cmd.MarkFlagsMutuallyExclusive("idle", "nodes")
	cmd.MarkFlagsMutuallyExclusive("idle", "rest")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
		request, p, err := load(args)
		if err != nil {
			return err
		}
		if err := p.CheckModes(p.Modes); err != nil {
			return err
		}
		var scheduler submit.Scheduler = slurm.Sbatch{Stderr: stderr}
		if flags.Changed("rest") {
			token, err := slurmrest.LoadToken(*tokenFile)
			if err != nil {
				return err
			}
			if scheduler, err = slurmrest.New(*rest, token, stderr); err != nil {
				return err
			}
		}
		if err := chooseNodes(ctx, request, p, *idle, flags.Changed("rest")); err != nil {
			return err
		}
		for _, line := range request.LeftOut.Lines() {
			fmt.Fprintln(stderr, "left out", line)
		}
		if !request.Sized() && p.Path == "" {
			return exit.Usagef("say which nodes to test: give --nodes, --nodelist, --idle, --reservation or a profile")
		}
		if !request.Sized() {
			fmt.Fprintln(stderr, "linktest: warning: the job asks for no number of nodes, so it gets one; give --nodes or --idle")
		}
		batch, err := request.Batch()
		if err != nil {
			return err
		}
		if *dryRun {
			text, err := scheduler.Describe(ctx, batch)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			}
			return err
		}
		id, err := scheduler.Submit(ctx, batch)
		if err != nil {
			return err
		}
		if fmt.Fprintln(cmd.OutOrStdout(), id); !*wait {
			return nil
		}
		ctx, stop := untilSignal(ctx)
		defer stop()
		if err = submit.Wait(ctx, scheduler, id, stderr); ctx.Err() != nil {
			return exit.With(exit.NoAnswer, fmt.Errorf("stopped waiting; job %s goes on, and `scancel %[1]s` ends it", id))
		}
		return err
	}
	return cmd
}

func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}
