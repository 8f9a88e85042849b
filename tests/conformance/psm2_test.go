package conformance

import (
	"syscall"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// TestPSM2 uses the library's path through shared memory. The library starts only if
// /dev/hfi1_0 exists, so the run gets a /dev of its own with an empty file of that name.
func TestPSM2(t *testing.T) {
	const privateDev = `dev=$1; shift
		mount -n -t tmpfs dev "$dev"
		mkdir "$dev/shm"
		touch "$dev/hfi1_0" "$dev/null" "$dev/urandom"
		mount -n --bind /dev/null "$dev/null"
		mount -n --bind /dev/urandom "$dev/urandom"
		mount -n --rbind "$dev" /dev
		exec "$@"`
	dev := t.TempDir()
	x := Target{Mode: "psm2", Dragged: true, OneLink: true,
		Env:  []string{"PSM2_DEVICES=self,shm", "HFI_SYSFS_PATH=" + dev},
		Wrap: append(Namespace(t), "unshare", "--mount", "sh", "-ec", privateDev, "sh", dev)}
	needMode(t, x)
	x.Run(t)

	x.Env, x.Dragged = append(x.Env, "PSM2_KASSIST_MODE=none"), false
	t.Run("without the single copy a receiver outlives its sender", x.loseSender)
	t.Run("a rank that the library holds is left out", x.holdSender)
}

// holdSender kills a receiver in the middle of a message that is larger than its
// queue, for room in which the sender's library then waits for ever.
func (x Target) holdSender(t *testing.T) {
	const victim = 3
	run := &results.Run{Complete: true}
	// Now and then the kill falls between two messages.
	for try := 0; try < 12 && run.Complete; try++ {
		r := harness.Begin(t, x.Command(t, "--tasks=4", "--unidirectional", "-s", "32MiB,8", "-n", "64", "--num-slowest=0"))
		pid := r.Rank(victim)
		harness.AwaitWork(t, pid)
		r.Signal(pid, syscall.SIGKILL)
		t.Log(r.Wait().Want(t, 3).Stderr)
		run = harness.Result(t, r.File)
	}
	wantText(t, run.Stopped, "the library never returned")
	for rank, r := range run.Ranks {
		if (r.State != results.Active) != (rank == victim) {
			t.Errorf("rank %d is %v", rank, r.State)
		}
	}
	if later, err := run.Summarize(1); err != nil || later.Measured != 2 || later.Failed != 0 {
		t.Errorf("the other two should have gone on to the next sweep: %+v, %v", later, err)
	}
}
