package hca

import "golang.org/x/sys/unix"

// RaiseMemlock lets the process lock as much memory as its hard limit allows.
// Whether that is enough shows when memory is registered.
func RaiseMemlock() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil {
		limit.Cur = limit.Max
		_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit)
	}
}
