package host

import (
	"runtime"
	"testing"
)

func TestPin(t *testing.T) {
	runtime.LockOSThread() // never unlocked, so the pinned thread ends with the test
	before, err := CPUs()
	if err != nil {
		t.Fatal(err)
	}
	last := before[len(before)-1]
	if err := Pin(int(last.ID), false); err != nil {
		t.Fatal(err)
	}
	if after, _ := CPUs(); len(after) != 1 || after[0] != last {
		t.Errorf("pinned to %v, runs on %v", last, after)
	}
}
