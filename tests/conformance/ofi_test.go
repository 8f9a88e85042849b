package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"linktest/tests/harness"
)

func TestOFIOverTCP(t *testing.T) {
	x := Target{Mode: "ofi", Flags: []string{"--provider=tcp"}, Wrap: Namespace(t), Largest: 9 << 20}
	needMode(t, x)
	x.Run(t)
}

func TestOFIOverSharedMemory(t *testing.T) {
	// A rank that is killed leaves the provider's region behind, so they get a /dev/shm of their own.
	wrap := append(Namespace(t), "unshare", "--mount", "sh", "-ec", `mount -n -t tmpfs shm /dev/shm; exec "$@"`, "sh")
	x := Target{Mode: "ofi", Flags: []string{"--provider=shm"}, Wrap: wrap}
	needMode(t, x)
	x.Run(t)
}

// A provider left to itself keeps a connection to every partner.
func TestOFIConnectionsDoNotPileUp(t *testing.T) {
	x := Target{Mode: "ofi", Flags: []string{"--provider=tcp"}, Wrap: Namespace(t), Timeout: "20s"}
	needMode(t, x)
	const ranks = 12
	r := harness.Begin(t, x.Command(t, "--tasks", strconv.Itoa(ranks), "-s", "8", "-n", "1", "-w", "0", "--min-runtime=100s"))
	harness.Eventually(t, "a whole pass", func() bool {
		return len(harness.Result(t, r.File).Sweeps[0].Steps) >= ranks-1
	})
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", r.Rank(ranks-1)))
	sockets := 0
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "socket:") {
			sockets++
		}
	}
	// Control and the library need about 11 at any time; one more for each partner makes 21.
	if sockets == 0 || sockets > 16 {
		t.Errorf("a rank holds %d sockets after meeting %d partners", sockets, ranks-1)
	}
	r.Signal(r.Cmd.Process.Pid, syscall.SIGINT)
	r.Wait().Want(t, 4)
}

func TestOFIRefusals(t *testing.T) {
	x := Target{Mode: "ofi", Wrap: Namespace(t), Env: []string{"LD_LIBRARY_PATH=" + harness.DoubleGPU(t)}}
	needMode(t, x)
	x.refusal(t, `libfabric has no provider named "slingshot" that works here`, "--provider=slingshot")
	x.refusal(t, "with a working device cxi0; it sees lo", "--provider=tcp", "--device=cxi0")
	x.refusal(t, "that takes GPU memory", "--provider=tcp", "--use-gpu-memory")
	x.refusal(t, "GPU memory", "--provider=shm", "--use-gpu-memory")
}
