package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"linktest/internal/base/exit"
	"linktest/internal/run/task"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/session"
	"linktest/launcher/internal/slurm"
)

// runner is what the commands that measure have in common.
type runner struct {
	flags  *profile.Flags
	dryRun bool
}

func bindRun(cmd *cobra.Command) *runner {
	r := &runner{flags: profile.Bind(cmd.Flags())}
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "print the steps, the bytes and an estimate of the time, and measure nothing")
	cmd.Flags().SortFlags = false
	return r
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [PROFILE]",
		Short: "Measure every pair of ranks",
		Long: `Measures every pair of ranks: in the current Slurm allocation, else as processes on this
machine. Writes a result file and a report, and ends with a summary and a verdict.
Flags beat the profile.`,
		Example: "  linktest run --tasks 8 --size-messages 8,1MiB\n  salloc -N 16 linktest run acceptance.toml --check",
		Args:    cobra.MaximumNArgs(1),
	}
	r := bindRun(cmd)
	cmd.SetUsageFunc(groupedUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return r.run(cmd, cmp.Or(append(args, "")...), nil) }
	return cmd
}

// run measures with the profile at path, which may be empty. Adjust, unless it is nil, has the last word.
func (r *runner) run(cmd *cobra.Command, path string, adjust func(*session.Session) error) error {
	p, err := r.flags.Load(path)
	if err != nil {
		return err
	}
	s := &session.Session{Profile: p}
	if adjust != nil {
		if err := adjust(s); err != nil {
			return err
		}
	}
	if err := p.CheckModes(p.Modes); err != nil {
		return err
	}
	var own *task.Task
	if s.Job == nil {
		own = task.FromEnv()
	}
	if own == nil || own.Rank == 0 {
		var done func()
		if s.Judge, done, err = loadInputs(p); err != nil {
			return err
		}
		defer done()
		if done, err = s.Resume(); err != nil {
			return err
		}
		defer done()
	}
	if own == nil && s.Job == nil {
		if err := adoptAllocation(s); err != nil {
			return err
		}
	}
	switch {
	case r.dryRun:
		return dryRun(cmd, s, own)
	case own != nil:
		return s.Join(own, exitNow)
	}
	return s.Launch()
}

func adoptAllocation(s *session.Session) (err error) {
	if s.Job, err = slurm.Current(); err != nil || s.Job == nil {
		return err
	}
	// Under sbatch the profile is the job's script, of which Slurm runs a copy under this name.
	if strings.HasSuffix(s.Profile.Path, "/slurm_script") {
		s.Job.Warnings = append(s.Job.Warnings, slurm.ScriptWarnings(s.Profile.Text)...)
	}
	return nil
}

func dryRun(cmd *cobra.Command, s *session.Session, own *task.Task) error {
	n, hosts := s.Profile.Tasks, s.Profile.Tasks
	var err error
	switch {
	case own != nil && own.Rank != 0:
		return nil
	case own != nil:
		n, hosts = own.Size, own.Size
	case s.Job != nil:
		n, err = s.Ranks()
		hosts = min(n, len(s.Job.Slots))
	case n == 0:
		// Outside a job, the profile's #SBATCH lines say what it is meant for.
		hosts, n = slurm.AskedFor(s.Profile.Text)
		if n < 2 {
			hosts = 1
			n, err = s.Ranks()
		}
	case !s.Profile.Scaling && !s.Profile.AcrossHosts:
		hosts = 1
	}
	if err != nil {
		return err
	}
	return s.DryRun(cmd.OutOrStdout(), n, hosts)
}

// asRoot makes `linktest PROFILE` and `srun linktest FLAGS` the same as `linktest run`.
func asRoot(root *cobra.Command) {
	r := bindRun(root)
	root.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if _, err := os.Stat(args[0]); err != nil && !strings.ContainsAny(args[0], "./") {
			var names []string
			for _, c := range cmd.Commands() {
				if c.IsAvailableCommand() {
					names = append(names, c.Name())
				}
			}
			return exit.Usagef("%q is neither a command nor a profile; did you mean %q?", args[0], profile.Nearest(args[0], names))
		}
		return cobra.MaximumNArgs(1)(cmd, args)
	}
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && !r.flags.Any() && !r.dryRun && task.FromEnv() == nil {
			return cmd.Help()
		}
		return r.run(cmd, cmp.Or(append(args, "")...), nil)
	}
}
