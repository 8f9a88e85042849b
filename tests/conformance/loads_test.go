package conformance

import (
	"syscall"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// What the launcher does about a loss is the same in every mode.
func TestEveryLoadSurvivesALoss(t *testing.T) {
	t.Parallel()
	x := Target{Mode: "tcp", Timeout: "3s"}
	flags := []string{"--pattern=incast", "--streams=3", "--latency-under-load=bulk", "--latency-under-load=incast"}
	for _, flag := range flags {
		t.Run(flag, func(t *testing.T) { x.loseInLoad(t, syscall.SIGKILL, flag, "-n", "20") })
	}
	t.Run("a rank freezes in a ring", func(t *testing.T) { x.loseInLoad(t, syscall.SIGSTOP, "--pattern=ring") })
	t.Run("all rails at once", func(t *testing.T) {
		const rails = `mount -t sysfs none /sys; for r in 1 2; do
			ip link add rail$r up type veth peer far$r; ip link set far$r up; ip addr add 192.0.2.$r/32 dev rail$r
		done; exec "$@"`
		x := Target{Mode: "ucp", Env: []string{"UCX_TLS=tcp"},
			Wrap: append(Namespace(t), "unshare", "--mount", "sh", "-ec", rails, "sh")}
		needMode(t, x)
		x.loseInLoad(t, syscall.SIGKILL, "--rails-together", "--device=rail1,rail2", "-n", "1", "-w", "0")
	})
}

func TestDamageInALoad(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--pattern=ring", "--streams=2"} {
		r := harness.Begin(t, Target{Mode: "tcp"}.Command(t, flag, "--tasks=2", "--unidirectional",
			"-s", "4096", "-n", "4", "--load-time=50ms", "--check-buffers", "--min-runtime=100s"))
		flipSendBuffer(t, r.Rank(1))
		harness.Eventually(t, "a corrupt cell", func() bool {
			return harness.Matrix(t, harness.Result(t, r.File), 0)[1][0].Cause == results.Corrupt
		})
		r.Signal(r.Cmd.Process.Pid, syscall.SIGINT)
		wantText(t, r.Wait().Want(t, 3).Stderr, "byte 100 of a message arrived as")
	}
}
