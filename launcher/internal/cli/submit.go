package cli

import "github.com/spf13/cobra"

func submitCommands() []*cobra.Command { return nil }
