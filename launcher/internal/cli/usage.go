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
	shown := map[*pflag.Flag]bool{}
	show := func(title string, flags []*pflag.Flag) {
		set := new(pflag.FlagSet) // which keeps their order
		for _, flag := range flags {
			if !shown[flag] {
				set.AddFlag(flag)
			}
			shown[flag] = true
		}
		fmt.Fprintf(&b, "\n%s:\n%s", title, set.FlagUsagesWrapped(usageColumns))
	}
	for _, group := range flagGroups {
		var flags []*pflag.Flag
		for name := range strings.FieldsSeq(group.flags) {
			flags = append(flags, cmd.Flag(name))
		}
		show(group.title, flags)
	}
	var all []*pflag.Flag
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { all = append(all, flag) })
	show("Other flags", all)
	_, err := fmt.Fprint(cmd.OutOrStderr(), b.String())
	return err
}
