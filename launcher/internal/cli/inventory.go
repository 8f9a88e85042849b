package cli

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"

	"github.com/spf13/cobra"

	"linktest/cgo"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/internal/facts/inventory"
	"linktest/internal/run/protocol"
	"linktest/internal/run/task"
	"linktest/launcher/internal/export"
	"linktest/launcher/internal/session"
	"linktest/launcher/internal/slurm"
	"linktest/results"
)

func inventoryCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inventory [FILE]",
		Short: "List the ports of this host, the allocation or a result, and how hosts differ",
		Long: `Lists adapters, interfaces and GPUs with their state, rate, PCIe link, firmware and driver: those
that a result stores, else those of every node of the current Slurm allocation, else those of this host.
Like hosts are shown once, followed by how the others differ. Nothing is measured.

The exit status is 0 whatever the hosts have, and 4 if a node did not answer.`,
		Example: "  linktest inventory\n  salloc -N 64 linktest inventory\n" +
			"  linktest inventory run.sion --json | jq '.hosts[].ports[] | select(.up | not)'",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write := inventory.Write
			if asJSON {
				write = export.Inventory
			}
			if len(args) == 1 {
				run, err := storedInventory(args[0])
				if err != nil {
					return err
				}
				return write(cmd.OutOrStdout(), run.Hosts, inventory.Classes(run.Ranks, run.Declared))
			}
			hosts, silent, err := liveInventory(cmd)
			if err != nil {
				return err
			}
			if err := write(cmd.OutOrStdout(), hosts, nil); err != nil || len(silent) == 0 {
				return err
			}
			return exit.With(exit.NoAnswer, fmt.Errorf("no answer from %s", hostlist.Fold(hostlist.Sorted(silent))))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON for programs")
	return cmd
}

func storedInventory(path string) (*results.Run, error) {
	run, closeFile, err := openResult(path)
	if err != nil {
		return nil, err
	}
	defer closeFile() //nolint:errcheck // only read
	if len(run.Hosts) == 0 {
		return nil, exit.Usagef("%s holds no inventory: linktest 1.0.0, LinkTest and mympingpong store none", path)
	}
	return run, nil
}

// liveInventory also names the nodes that did not answer. Started by srun or mpirun, each process describes its
// own host.
func liveInventory(cmd *cobra.Command) (hosts []results.Host, silent []string, err error) {
	onlyTask := os.Getenv("SLURM_STEP_ID") != "" && os.Getenv("SLURM_TASK_PID") == strconv.Itoa(os.Getpid())
	if task.FromEnv() == nil && !onlyTask {
		job, err := slurm.Current()
		if err != nil {
			return nil, nil, err
		}
		if job != nil {
			ctx, stop := signal.NotifyContext(cmd.Context(), protocol.StopSignals()...)
			defer stop()
			return session.Inventory(ctx, job)
		}
	}
	host := cgo.ThisHost().Describe()
	host.Name, err = os.Hostname()
	return []results.Host{host}, nil, err
}
