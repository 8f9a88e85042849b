package harness

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	inGuest    = "LINKTEST_IN_GUEST"
	guestLimit = 9 * time.Minute // just under the default limit of go test
)

// InGuest moves a test into an emulated guest with a Soft-RoCE device (tests/lab/rdma-vm):
// rxe0, at 192.0.2.1 on roce0. On the host it boots the guest, runs the calling test there
// as root, takes over its result and returns false. In the guest it returns true.
//
//	if !harness.InGuest(t) {
//		return
//	}
//
// A boot takes many seconds, so a test makes its cases subtests.
func InGuest(t *testing.T) bool {
	t.Helper()
	if os.Getenv(inGuest) != "" {
		return true
	}
	if testing.Short() {
		t.Skip("boots a guest")
	}
	Need(t, "qemu-system-x86_64", "busybox", "cpio", "apt-get", "ibv_devinfo")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(Root(), "tests", "lab", "rdma-vm"), self, "-test.v", "-test.run", selection(t))
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env = append(os.Environ(), inGuest+"=1", "LINKTEST_BINARY="+Binary(t),
		"RDMA_VM_ENV="+inGuest+" LINKTEST_BINARY LINKTEST_NO_SKIP LINKTEST_LONG",
		"RDMA_VM_CPUS=1", // two would spin in wait for each other whenever the host is busy
		"RDMA_VM_TIMEOUT="+strconv.Itoa(int(guestLimit.Seconds())))
	outcome := Start(t, cmd)().Want(t, 0)
	t.Log(outcome.Stdout)
	if !strings.Contains(outcome.Stdout, "--- PASS: "+t.Name()+" ") {
		t.Skip("did not run in the guest")
	}
	return false
}

// selection returns the -test.run pattern for this test, and for those of its subtests that the user asked for.
func selection(t *testing.T) string {
	var levels []string
	for name := range strings.SplitSeq(t.Name(), "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(name)+"$")
	}
	asked := strings.Split(flag.Lookup("test.run").Value.String(), "/")
	return strings.Join(append(levels, asked[min(len(levels), len(asked)):]...), "/")
}
