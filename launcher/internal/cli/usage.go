package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const usageColumns = 110

// flagGroups orders the help of the commands that measure. The first is what most runs need.
var flagGroups = []struct{ title, flags string }{
	{"Common flags", "mode interface size-messages num-messages tasks quick budget focus check min-bandwidth output dry-run"},
	{"Networks and adapters", "device exclude-device rails provider mpi-library port-range"},
	{"Messages and buffers",
		"kernel bidirectional unidirectional num-warmup-messages num-multiple-buffers check-buffers randomize-buffers seed-buffers"},
	{"Which pairs, in what order", "rounds cover serial-tests bisection scaling group-processes-by-hostname " +
		"randomize randomize-steps num-randomize-tasks seed-randomize-tasks"},
	{"Loads and tails", "streams pattern rings senders rails-together all-to-all latency-under-load load-time tails"},
	{"Repeats and time-outs", "num-slowest retest-time min-iterations min-runtime resume timeout max-cell-time start-timeout grace"},
	{"GPUs", "use-gpu-memory gpu-map"},
	{"Mode ibverbs", "traffic-class service-level gid-index mtu adaptive-writes"},
	{"What is expected", "threshold max-latency max-tail min-port-share class oversubscription baseline"},
	{"What the fabric is like", "topology routes port-names adaptive-routing"},
	{"Draining", "drain drain-broken drain-limit drain-dry-run"},
	{"Outputs", "report title units verbose markdown prometheus junit no-report no-sion-file parallel-sion-file"},
}

// groupedUsage prints the usage of a command that has the run flags. One that no group lists comes last.
func groupedUsage(cmd *cobra.Command) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(&b, "\nExamples:\n%s\n", cmd.Example)
	}
	rest, grouped := new(pflag.FlagSet), new(pflag.FlagSet)
	for _, group := range flagGroups {
		set := new(pflag.FlagSet) // which keeps their order
		for name := range strings.FieldsSeq(group.flags) {
			set.AddFlag(cmd.Flag(name))
		}
		grouped.AddFlagSet(set)
		fmt.Fprintf(&b, "\n%s:\n%s", group.title, set.FlagUsagesWrapped(usageColumns))
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if grouped.Lookup(flag.Name) == nil {
			rest.AddFlag(flag)
		}
	})
	fmt.Fprintf(&b, "\nOther flags:\n%s", rest.FlagUsagesWrapped(usageColumns))
	_, err := fmt.Fprint(cmd.OutOrStderr(), b.String())
	return err
}
