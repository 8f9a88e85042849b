package protocol

import "golang.org/x/sys/unix"

// CPUSeconds returns the CPU time that this process has used. The ranks' and the launcher's are taken off a host's load.
func CPUSeconds() float64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t) // this clock always exists
	return float64(t.Nano()) * 1e-9
}
