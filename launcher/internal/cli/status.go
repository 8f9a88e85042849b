package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/status"
)

func statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status JOBID|FILE",
		Short: "Say where a run stands, and what it suspects so far",
		Long: `Prints the phase of a run, its progress, the time left, its failures and its suspects so far.

It reads the result, so it works wherever that can be read, and does not disturb the run. A job's
result is looked for where the job's output says, in the job's folder, and in the current one.
The exit status is 0 whatever the run shows.`,
		Example: "  linktest status 4711\n  watch linktest status run.sion",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			info, err := os.Stat(args[0])
			isFile := err == nil && !info.IsDir()
			if isFile || !slurm.IsJobID(args[0]) {
				return status.Write(cmd.OutOrStdout(), args[0], status.Running)
			}
			return jobStatus(cmd.Context(), cmd.OutOrStdout(), args[0])
		},
	}
}

func jobStatus(ctx context.Context, w io.Writer, id string) error {
	var scheduler slurm.Sbatch
	job, err := scheduler.Status(ctx, id)
	if err != nil {
		// Slurm forgets a job within minutes, and its result stays.
		if path := status.FindResult(id, "slurm-"+id+".out", "."); path != "" {
			if errors.Is(err, slurm.ErrUnknownJob) {
				return status.Write(w, path, status.Ended)
			}
			return status.Write(w, path, status.Running)
		}
		return exit.Usagef("%w, and no result of it is in this folder; name the file", err)
	}
	state := job.State
	if job.State == "PENDING" && job.Reason != "None" {
		state += " (" + job.Reason + ")"
	}
	fmt.Fprintf(w, "%-13s %s, %s\n", "Job", id, state)
	if job.State == "PENDING" {
		_, err = fmt.Fprintf(w, "%-13s %s\n", "Phase", "waiting for its nodes")
		return err
	}
	number, folder := slurm.Whereabouts(ctx, id)
	if path := status.FindResult(number, scheduler.Output(ctx, id), folder, "."); path != "" {
		switch {
		case job.Ended():
			return status.Write(w, path, status.Ended)
		case job.State == "SUSPENDED" || job.State == "STOPPED":
			return status.Write(w, path, status.Suspended)
		}
		return status.Write(w, path, status.Running)
	}
	if job.Ended() {
		return exit.Usagef("job %s is %s, and no result of it can be found; see its output, or name the file",
			id, strings.ToLower(job.State))
	}
	_, err = fmt.Fprintf(w, "%-13s %s\n", "Phase", "starting, or its result cannot be read from here")
	return err
}
