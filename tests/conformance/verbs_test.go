package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// refusal runs two ranks that cannot start, and checks what the user is told.
func (x Target) refusal(t *testing.T, want string, flags ...string) {
	t.Helper()
	wantText(t, harness.Start(t, x.Command(t, append(flags, "--tasks=2")...))().Want(t, 1).Stderr, want)
}

// wantDevices checks the name and the start of the address that each rank recorded.
func wantDevices(t *testing.T, sweep results.Sweep, want ...string) {
	t.Helper()
	if !slices.EqualFunc(sweep.Devices, want, func(d results.Device, w string) bool { return strings.HasPrefix(d.Name+" "+d.Address, w) }) {
		t.Errorf("the ranks used %+v, want %q", sweep.Devices, want)
	}
}

func inShell(t *testing.T, script string) {
	t.Helper()
	harness.Run(t, t.TempDir(), "sh", "-ec", "PATH=$PATH:/usr/sbin; "+script).Want(t, 0)
}

func TestVerbsWithoutAnAdapter(t *testing.T) {
	if adapters, _ := filepath.Glob("/sys/class/infiniband/*"); len(adapters) > 0 {
		t.Skip("this host has an adapter")
	}
	out := harness.Run(t, t.TempDir(), append(Namespace(t), harness.Binary(t), "run", "--mode=verbs", "--tasks=2")...).Want(t, 1).Stderr
	if strings.Contains(out, "this build lacks it") || strings.Contains(out, "cannot find libibverbs") {
		harness.Lack(t, "libibverbs-dev")
	}
	wantText(t, out, "this host has no InfiniBand or RoCE adapter")
}

func softRoCE() Target {
	return Target{Mode: "ibverbs", Largest: 8 << 10, Timeout: "15s", Reads: true, Emulated: true}
}

// Emulation takes minutes over the whole suite, so every run of the tests has this part of it.
func TestBrieflyOnSoftRoCE(t *testing.T) {
	if harness.IsLong() {
		t.Skip("TestOnSoftRoCE has all of this")
	}
	if !harness.InGuest(t) {
		return
	}
	verbs := softRoCE()
	t.Run("semidirectional", func(t *testing.T) { verbs.sizes(t, results.Semidirectional) })
	t.Run("read", verbs.read)
	t.Run("loads", verbs.everyPattern)
	t.Run("sender dies in a stream", verbs.loseSender)
}

// The modes ibverbs and ofi share one boot of the guest.
func TestOnSoftRoCE(t *testing.T) {
	harness.Long(t)
	harness.Need(t, "fi_info")
	if !harness.InGuest(t) {
		return
	}
	verbs := softRoCE()
	few := []string{"--tasks=2", "-s", "8,5000", "-n", "3", "-w", "0", "--check-buffers"}
	const first, second = "rxe0:1 GID 1, 192.0.2.1, RoCE v2", "rxe1:1 GID 1, 192.0.2.2, RoCE v2"

	t.Run("ibverbs", verbs.Run)
	t.Run("past the largest message", func(t *testing.T) {
		run := verbs.finish(t, "--tasks=2", "-s", fmt.Sprint(8<<20+5), "-n", "1", "-w", "0", "--check-buffers", "--num-slowest=0", "--timeout=60s")
		wantDevices(t, run.Sweeps[0], first, first)
	})
	t.Run("reads and adaptive writes in pieces", func(t *testing.T) {
		for _, way := range []string{"--kernel=read", "--adaptive-writes"} {
			verbs.finish(t, "--tasks=2", way, "-s", fmt.Sprint(1<<20+5), "-n", "1", "-w", "0", "--check-buffers",
				"--num-slowest=0", "--timeout=60s")
		}
	})
	t.Run("no packet meets an unready receiver", func(t *testing.T) {
		// Unchecked, a stream runs far ahead of its receiver, and past all credits.
		verbs.finish(t, "--tasks=2", "--unidirectional", "-s", "8,1000,1025", "-n", "700", "--num-slowest=0")
		verbs.finish(t, "--tasks=2", "--unidirectional", "--adaptive-writes", "-s", "1025", "-n", "700",
			"--num-slowest=0")
		verbs.finish(t, "--tasks=2", "--bidirectional", "-s", "8,1025", "-n", "100", "--num-slowest=0")
		if count, err := os.ReadFile("/sys/class/infiniband/rxe0/ports/1/hw_counters/send_rnr_err"); string(count) != "0\n" {
			t.Errorf("packets were turned away: %s %v", count, err)
		}
	})
	t.Run("memlock", func(t *testing.T) {
		limited := verbs
		limited.Wrap = []string{"setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=65536:8388608"}
		limited.finish(t, few...)
		limited.refusal(t, "its memlock limit (ulimit -l) is 8192 KiB", "-s", "8MiB")
	})
	t.Run("GPU memory", func(t *testing.T) {
		x := verbs
		x.Env = []string{"LD_LIBRARY_PATH=" + harness.DoubleGPU(t)}
		x.refusal(t, "the adapter cannot reach GPU memory", "--use-gpu-memory")
		x.Env = append(x.Env, "CUDA_DOUBLE_MAPPED=1")
		x.finish(t, append(few, "--use-gpu-memory")...)
	})
	t.Run("wrong choices", func(t *testing.T) {
		verbs.refusal(t, "mlx5_0 is not an active port: rxe0:1 is active", "--device=mlx5_0")
		verbs.refusal(t, "rxe0:1 does not carry the interface lo", "--interface=lo")
		verbs.refusal(t, "rxe0:1 has no GID at index 9", "--gid-index=9")
	})
	t.Run("ofi", func(t *testing.T) {
		// The provider's default completion queue is larger than Soft-RoCE allows.
		x := Target{Mode: "ofi", Flags: []string{"--provider=verbs"}, Timeout: "60s",
			Env: []string{"FI_UNIVERSE_SIZE=16", "FI_OFI_RXM_MSG_RX_SIZE=32", "FI_OFI_RXM_MSG_TX_SIZE=32"}}
		run := x.finish(t, "--tasks=3", "-s", "8,5000,300k", "-n", "2", "-w", "0", "--check-buffers", "--num-slowest=0")
		const want = "rxe0:1 verbs;ofi_rxm 192.0.2.1"
		wantDevices(t, run.Sweeps[0], want, want, want)
	})

	inShell(t, "ip address add 192.0.2.2/24 dev roce1; rdma link add rxe1 type rxe netdev roce1")
	t.Run("ranks spread over adapters", func(t *testing.T) {
		wantDevices(t, verbs.finish(t, few...).Sweeps[0], first, second)
	})
	t.Run("an interface picks its adapter", func(t *testing.T) {
		wantDevices(t, verbs.finish(t, append(few, "--interface=roce1")...).Sweeps[0], second, second)
	})
	t.Run("rails", func(t *testing.T) {
		run := verbs.finish(t, "--tasks=2", "-s", "5000", "-n", "3", "--check-buffers", "--rails")
		if len(run.Sweeps) != 2 {
			t.Fatalf("%d sweeps on two rails", len(run.Sweeps))
		}
		wantDevices(t, run.Sweeps[0], first, first)
		wantDevices(t, run.Sweeps[1], second, second)
	})
	verbs.onTheWire(t)
	placementOnSoftRoCE(t, verbs)
	t.Run("black hole", func(t *testing.T) {
		// The cable between the adapters now drops every packet, and both ports stay active.
		inShell(t, `ip neighbour replace 192.0.2.2 dev roce0 lladdr 2:0:0:0:0:1; ip neighbour replace 192.0.2.1 dev roce1 lladdr 2:0:0:0:0:2
			echo 0 >/proc/sys/net/ipv4/conf/all/accept_local`)
		cmd := verbs.Command(t, "--tasks=3", "-s", "5000", "-n", "3", "--check-buffers", "--num-slowest=0", "--timeout=5s")
		harness.Start(t, cmd)().Want(t, 3)
		for from, row := range harness.Matrix(t, harness.Result(t, filepath.Join(cmd.Dir, "r.sion")), 0) {
			for to, cell := range row {
				if from != to && (cell.Status == results.OK) != (from%2 == to%2) {
					t.Errorf("%d to %d: %+v; only the ranks of one adapter can meet", from, to, cell)
				}
			}
		}
	})
	t.Run("wire: flows and their probes", verbs.flowsAndProbes)
}
