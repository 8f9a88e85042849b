package cgo

import "golang.org/x/sys/unix"

// Discard gives the pages back but keeps their addresses, at which a library may yet read or write.
func (m hostMemory) Discard() { _ = unix.Madvise(m, unix.MADV_DONTNEED) }
