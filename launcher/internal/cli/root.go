package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"linktest/internal/base/exit"
	"linktest/internal/base/version"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/start"
)

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	if len(args) == 2 && args[1] == start.WorkerCommand {
		return finish(work())
	}
	root := Root()
	words := args[1:]
	// The kernel passes all that follows the program on a #! line as one argument.
	if len(words) > 1 && strings.HasPrefix(words[0], "run ") {
		words = append(strings.Fields(words[0]), words[1:]...)
	}
	root.SetArgs(append(aliasArguments(filepath.Base(args[0])), words...))
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		err := cmd.ValidateFlagGroups()
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err != nil && !started {
		err = exit.Usagef("%w%s\nSee '%s --help'.", err, suggestFlag(cmd, err), cmd.CommandPath())
	}
	return finish(err)
}

// finish prints an error, unless it is a bare status, and returns the exit status.
func finish(err error) int {
	status := exit.Of(err)
	if err != nil && err.Error() != status.Error() {
		fmt.Fprintln(os.Stderr, "linktest:", err)
	}
	return int(status)
}

// exitNow ends a process whose main thread cannot return.
func exitNow(err error) { os.Exit(finish(err)) }

func suggestFlag(cmd *cobra.Command, err error) string {
	typed, unknown := strings.CutPrefix(err.Error(), "unknown flag: --")
	if !unknown {
		return ""
	}
	if slurm.OptionSet().Lookup(typed) != nil && cmd.Flags().Lookup("tasks") != nil {
		return "; that is an option of 'linktest submit', sbatch and salloc"
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return "; did you mean --" + profile.Nearest(typed, names) + "?"
}

// aliasArguments returns the words that the program's name stands for.
func aliasArguments(name string) []string {
	switch name {
	case "linktest-report":
		return []string{"report"}
	case "mympingpong", "mympingponganalysis":
		return []string{name}
	}
	if mode, ok := strings.CutPrefix(name, "linktest."); ok && profile.Default().Set("mode", mode) == nil {
		return []string{"--mode=" + mode}
	}
	return []string{}
}

// Root returns the tree of commands.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "linktest [PROFILE]",
		Short: "Measure every link of a cluster and name the bad one",
		Long: `linktest measures every pair of ranks over the real fabric, names the bad node, cable
or switch, and writes a result file and a report.

Given a profile or flags, it does what 'linktest run' does; 'linktest run --help' lists
the flags. Started by srun or mpirun, each process is one rank.

Exit status: 0 done or healthy, 1 could not do the job, 2 bad usage or input,
3 the fabric has a fault, 4 stopped early or inconclusive. A run exits 3 when a pair
failed or a rank was lost; its verdict on slow pairs counts only with --check.`,
		Example:       "  linktest run\n  linktest init linktest.toml && sbatch linktest.toml\n  srun -N 8 linktest --mode tcp -w 10 -n 100 -s 1MiB",
		Version:       version.Describe(version.Number, version.Commit()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("linktest {{.Version}}\n")
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	asRoot(root)
	root.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	root.DisableAutoGenTag = true
	root.AddCommand(runCommand(), attachCommand(), initCommand(), transportsCommand(), inventoryCommand(),
		submitCommand(), recheckCommand(), guardCommand(), statusCommand(),
		checkCommand(), reportCommand(), historyCommand(), inspectCommand(), exportCommand(),
		mympingpongCommand(), analysisCommand())
	refuseRepeatedInputs(root)
	return root
}
