package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// inputFlags name a file to read, of which a command takes one.
var inputFlags = []string{"input", "topology", "routes", "port-names", "baseline", "errors-before", "errors-after",
	"token-file", "resume"}

// once is the value of a flag that must not be repeated, since the earlier file would be passed over in silence.
type once struct {
	pflag.Value
	given bool
}

func (o *once) Set(text string) error {
	if o.given {
		return errors.New("this input was given twice, and only one is read")
	}
	o.given = true
	return o.Value.Set(text)
}

// refuseRepeatedInputs applies once to a command and those below it.
func refuseRepeatedInputs(cmd *cobra.Command) {
	for _, name := range inputFlags {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			flag.Value = &once{Value: flag.Value}
		}
	}
	for _, below := range cmd.Commands() {
		refuseRepeatedInputs(below)
	}
}

// inputArgument lets a command that has --input take its result as an argument too, as the others do.
func inputArgument(cmd *cobra.Command, args []string) error {
	switch given := cmd.Flags().Changed("input"); {
	case len(args) > 1 || len(args) == 1 && given:
		return errors.New("the input was given twice, and only one result is read")
	case len(args) == 1:
		return cmd.Flags().Set("input", args[0])
	case !given:
		return errors.New("name the result to read")
	}
	return nil
}
