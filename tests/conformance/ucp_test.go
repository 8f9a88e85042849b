package conformance

import (
	"strings"
	"testing"

	"linktest/tests/harness"
)

// needMode calls Lack if the binary, run by wrap, does not list a mode as ready.
func needMode(t *testing.T, x Target) {
	t.Helper()
	cmd := harness.Command(t, t.TempDir(), append(x.Wrap[:len(x.Wrap):len(x.Wrap)], harness.Binary(t), "transports")...)
	cmd.Env = append(cmd.Env, x.Env...)
	for line := range strings.Lines(harness.Start(t, cmd)().Want(t, 0).Stdout) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == x.Mode && words[1] != "ready" {
			harness.Lack(t, "mode "+strings.Join(words, " "))
		}
	}
}

func TestUCPOverSharedMemory(t *testing.T) {
	x := Target{Mode: "ucp", Env: []string{"UCX_TLS=sm"}, Wrap: Namespace(t)}
	needMode(t, x)
	x.Run(t)
}

func TestUCPOverTCP(t *testing.T) {
	t.Parallel()
	x := Target{Mode: "ucp", Env: []string{"UCX_TLS=tcp"}, Wrap: Namespace(t), Largest: 4 << 20}
	needMode(t, x)
	x.Run(t)
}

func TestUCPOverVerbs(t *testing.T) {
	harness.Long(t)
	needMode(t, Target{Mode: "ucp", Wrap: Namespace(t)})
	if !harness.InGuest(t) {
		return
	}
	// On Soft-RoCE, UCX's datagrams are dropped with any other GID.
	x := Target{Mode: "ucp", Flags: []string{"--device=rxe0"}, Env: []string{"UCX_TLS=rc_verbs,ud_verbs", "UCX_IB_GID_INDEX=0"}, Timeout: "30s"}
	// Emulation makes each connection take seconds, so this is a small part of the suite.
	for _, kernel := range []string{"semidirectional", "bidirectional", "unidirectional"} {
		x.finish(t, "--tasks=2", "--kernel", kernel, "-s", "0,1000,300000", "-n", "5", "-w", "1", "--check-buffers", "--num-slowest=0")
	}
}

func TestUCPRefusals(t *testing.T) {
	x := Target{Mode: "ucp", Wrap: Namespace(t), Env: []string{"LD_LIBRARY_PATH=" + harness.DoubleGPU(t), "UCX_TLS=sm"}}
	needMode(t, x)
	for flag, want := range map[string]string{"--use-gpu-memory": "is not CUDA-aware", "--device=lo": "UCX cannot use lo"} {
		wantText(t, harness.Start(t, x.Command(t, "--tasks=2", flag))().Want(t, 1).Stderr, want)
	}
}
