package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestHelpShowsEachRunFlagOnceAndADozenFirst(t *testing.T) {
	for _, cmd := range []*cobra.Command{runCommand(), attachCommand()} {
		usage := cmd.UsageString()
		count := func(text, name string) int {
			return len(regexp.MustCompile(`(?m)^  (-\w,|   ) --`+name+` `).FindAllString(text, -1))
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if n := count(usage, f.Name); !f.Hidden && n != 1 {
				t.Errorf("%s shows --%s %d times", cmd.Name(), f.Name, n)
			}
		})
		_, common, _ := strings.Cut(usage, "Common flags:")
		common, _, _ = strings.Cut(common, "\n\n")
		if n := count(common, `[\w-]+`); n != 12 {
			t.Errorf("%s shows %d flags first", cmd.Name(), n)
		}
	}
}
