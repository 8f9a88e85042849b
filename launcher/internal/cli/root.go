package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"linktest/internal/exit"
	"linktest/internal/version"
)

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	root := newRoot()
	root.SetArgs(append(aliasArguments(filepath.Base(args[0])), args[1:]...))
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
		err = exit.Usagef("%w\nSee '%s --help'.", err, cmd.CommandPath())
	}
	status := exit.Of(err)
	if err != nil && err.Error() != status.Error() {
		fmt.Fprintln(os.Stderr, "linktest:", err)
	}
	return int(status)
}

// aliasArguments returns the words that the program's name stands for.
func aliasArguments(name string) []string {
	switch name {
	case "linktest-report":
		return []string{"report"}
	case "mympingpong", "mympingponganalysis":
		return []string{name}
	}
	if mode, ok := strings.CutPrefix(name, "linktest."); ok {
		return []string{"--mode=" + mode}
	}
	return []string{}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "linktest",
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("linktest {{.Version}}\n")
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	root.AddCommand(fileCommands()...)
	root.AddCommand(reportCommands()...)
	root.AddCommand(checkCommands()...)
	root.AddCommand(submitCommands()...)
	return root
}
