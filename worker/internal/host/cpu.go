package host

import (
	"fmt"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"linktest/internal/facts/machine"
)

// mask has a bit for each of the 8192 CPUs that Linux can have; unix.CPUSet stops at 1024.
type mask [128]uint64

func (m *mask) call(number uintptr, thread int) error {
	if _, _, errno := unix.RawSyscall(number, uintptr(thread), unsafe.Sizeof(*m), uintptr(unsafe.Pointer(m))); errno != 0 {
		return errno
	}
	return nil
}

// CPUs describes the CPUs that the calling thread may run on.
func CPUs() ([]machine.CPU, error) {
	var allowed mask
	if err := allowed.call(unix.SYS_SCHED_GETAFFINITY, 0); err != nil {
		return nil, fmt.Errorf("reading the CPU mask: %w", err)
	}
	var cpus []machine.CPU
	root := machine.This()
	for id := range 64 * len(allowed) {
		if allowed[id/64]>>(id%64)&1 == 1 {
			cpus = append(cpus, root.CPU(id))
		}
	}
	return cpus, nil
}

// Pin binds the calling thread to a CPU, or if all is set every thread of the process.
// Threads that may not be measuring can no longer preempt anything when they wake.
func Pin(cpu int, all bool) error {
	var only mask
	only[cpu/64] = 1 << (cpu % 64)
	if err := only.call(unix.SYS_SCHED_SETAFFINITY, 0); err != nil {
		return fmt.Errorf("pinning to CPU %d: %w", cpu, err)
	}
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 50_000, 0, 0, 0) // the kernel's default; see slack.c
	// A second look finds a thread that one of the others started during the first.
	for range 2 {
		threads, _ := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			id, err := strconv.Atoi(thread.Name())
			if err != nil || id == unix.Gettid() && !all {
				continue
			}
			var priority int32
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, uintptr(id), unix.SCHED_BATCH, uintptr(unsafe.Pointer(&priority)))
			if all {
				_ = only.call(unix.SYS_SCHED_SETAFFINITY, id) // it may have ended
			}
		}
	}
	return nil
}
