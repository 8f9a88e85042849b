package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/profile"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init [FILE]",
		Short:   "Write a first profile",
		Long:    "Prints a short profile that sbatch accepts, or writes it to a new FILE.",
		Example: "  linktest init linktest.toml && sbatch linktest.toml",
		Args:    cobra.MaximumNArgs(1),
	}
	full := cmd.Flags().Bool("full", false, "list and explain every key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text := profile.Template
		if *full {
			text = profile.FullTemplate()
		}
		if len(args) == 0 || args[0] == "-" {
			_, err := fmt.Fprint(cmd.OutOrStdout(), text)
			return err
		}
		file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o777)
		if errors.Is(err, fs.ErrExist) {
			return exit.Usagef("%s exists already; choose another name", args[0])
		} else if err != nil {
			return err
		}
		_, err = file.WriteString(text)
		return errors.Join(err, file.Close())
	}
	return cmd
}
