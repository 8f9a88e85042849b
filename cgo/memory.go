package cgo

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"linktest/cgo/internal/cuda"
)

// hostMemory is mapped outside Go's heap, whose pages come and go behind the
// back of the libraries' registration caches.
type hostMemory []byte

// HostMemory maps a region. Its pages appear on the NUMA node of the core that first writes them.
func HostMemory(bytes int64) (Memory, error) {
	mapped, err := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes of buffers: %w", bytes, err)
	}
	_ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) // a kernel without huge pages is only slower
	return hostMemory(mapped), nil
}

// GPUMemory allocates a region on the visible GPU of this number. Past the last, it counts from the first again.
func GPUMemory(gpu int, bytes int64) (Memory, error) { return cuda.Allocate(gpu, bytes) }

func (m hostMemory) Region() (unsafe.Pointer, int64) { return unsafe.Pointer(&m[0]), int64(len(m)) }

func (m hostMemory) Write(offset int64, data []byte) error {
	copy(m[offset:], data)
	return nil
}

func (m hostMemory) Read(offset int64, data []byte) error {
	copy(data, m[offset:])
	return nil
}

func (m hostMemory) Free() { _ = unix.Munmap(m) }
