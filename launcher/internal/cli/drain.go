package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"linktest/launcher/internal/profile"
)

// bindDrain adds the flags of --drain to a command that does not measure.
func bindDrain(cmd *cobra.Command) *profile.Flags {
	flags := new(profile.Flags)
	flags.Share(cmd.Flags(), "drain", "drain-broken", "drain-limit", "drain-dry-run")
	short := *cmd.Flags().Lookup("drain-dry-run")
	short.Name, short.Usage = "dry-run", "the same as --drain-dry-run"
	cmd.Flags().AddFlag(&short)
	return flags
}

// demands returns the flags that say what a node must achieve, in a form that holds in any folder.
func (j *judgeFlags) demands() (words []string) {
	for _, word := range j.arguments() {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "--topology", "--routes", "--port-names", "--errors-before", "--errors-after", "--units":
		case "--baseline":
			if whole, err := filepath.Abs(value); err == nil {
				value = whole
			}
			words = append(words, name+"="+value)
		default:
			words = append(words, word)
		}
	}
	return words
}
