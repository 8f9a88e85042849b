package cuda

/*
#include <stdlib.h>
#include "gpu.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
	"linktest/internal/facts/machine"
)

// driver is the loaded library, which sees one GPU at least.
type driver struct {
	c              *C.struct_lt_gpu
	library        *dl.Library
	version, count int
}

func load() (driver, error) {
	library, err := dl.Open("install NVIDIA's driver, 450 or later", "libcuda.so.1")
	if err != nil {
		return driver{}, err
	}
	d := driver{c: (*C.struct_lt_gpu)(C.malloc(C.sizeof_struct_lt_gpu)), library: library}
	*d.c = C.struct_lt_gpu{}
	var version, count C.int
	if err = library.Fill(unsafe.Pointer(&d.c.api), C.GoString(C.lt_gpu_functions())); err == nil {
		dl.KeepSignals(func() { err = d.check(C.lt_gpu_start(d.c, &version, &count)) })
	}
	if err == nil && count == 0 {
		err = errors.New("the CUDA driver sees no GPU")
	}
	if err != nil {
		d.Free()
		return driver{}, err
	}
	d.version, d.count = int(version), int(count)
	return d, nil
}

func (d driver) check(status C.int) error {
	if status == C.LT_OK {
		return nil
	}
	return errors.New(C.GoString(&d.c.error[0]))
}

func (d driver) describe(ordinal int) (contract.Device, error) {
	var name, id [128]C.char
	if err := d.check(C.lt_gpu_describe(d.c, C.int(ordinal), &name[0], &id[0], C.int(len(name)))); err != nil {
		return contract.Device{}, err
	}
	pci := strings.ToLower(C.GoString(&id[0]))
	return contract.Device{
		Name:    fmt.Sprintf("gpu%d", ordinal),
		Address: pci + " " + C.GoString(&name[0]),
		NUMA:    machine.NUMA(machine.Sys(), pci),
		Ordinal: ordinal,
	}, nil
}

func (d driver) Free() {
	C.lt_gpu_free(d.c)
	C.free(unsafe.Pointer(d.c))
}

// memory is a region on one GPU.
type memory struct {
	driver
	ordinal int
}

// Allocate returns memory on the visible GPU of this number, counting round, and leaves that
// GPU's primary context current on the thread.
func Allocate(gpu int, bytes int64) (contract.Memory, error) {
	d, err := load()
	if err != nil {
		return nil, err
	}
	m := &memory{d, gpu % d.count}
	if err := m.check(C.lt_gpu_allocate(m.c, C.int(m.ordinal), C.size_t(bytes))); err != nil {
		m.Free()
		return nil, fmt.Errorf("allocating %d bytes on GPU %d: %w", bytes, m.ordinal, err)
	}
	return m, nil
}

func (m *memory) Region() (unsafe.Pointer, int64) {
	return unsafe.Pointer(m.c.region.base), int64(m.c.region.bytes)
}

func (m *memory) Write(offset int64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return m.check(C.lt_gpu_write(m.c, C.size_t(offset), unsafe.Pointer(&data[0]), C.size_t(len(data))))
}

func (m *memory) Read(offset int64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return m.check(C.lt_gpu_read(m.c, C.size_t(offset), unsafe.Pointer(&data[0]), C.size_t(len(data))))
}

// MakeCurrent makes the GPU's context the thread's again, where CUDA-aware libraries look for it.
func (m *memory) MakeCurrent() error { return m.check(C.lt_gpu_make_current(m.c)) }

// Ordinal returns the GPU's number, for a library that registers memory.
func (m *memory) Ordinal() int { return m.ordinal }

// DMABuf returns a new file descriptor through which an adapter can reach the region.
// OverPCIe maps it through the GPU's own PCIe link, where the processor has a faster way to it.
func (m *memory) DMABuf(overPCIe bool) (int, error) {
	function := m.library.Symbol("cuMemGetHandleForAddressRange")
	if function == nil {
		return -1, errors.New("the CUDA driver is too old for dma-buf")
	}
	var fd C.int
	err := m.check(C.lt_gpu_export(m.c, function, C.bool(overPCIe), &fd))
	return int(fd), err
}
