package verbs

/*
#include <stdlib.h>
#include "verbs.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
)

// mlx5 returns a function of the library for NVIDIA's adapters, or nil.
func mlx5(name string) unsafe.Pointer {
	library, err := dl.Open("", "libmlx5.so.1")
	if err != nil {
		return nil
	}
	return library.Symbol(name)
}

// DataDirect returns the folder in sysfs of the second PCI function through which an adapter reaches a GPU,
// as a ConnectX-8 on Grace does. Most have none.
func DataDirect(adapter string) string {
	e, err := load()
	if err != nil {
		return ""
	}
	defer e.close()
	name := C.CString(adapter)
	defer C.free(unsafe.Pointer(name))
	if C.lt_verbs_open_adapter(e.c, name) != C.LT_OK {
		return ""
	}
	return e.dataDirect()
}

func (e endpoint) dataDirect() string {
	var folder [unix.PathMax]C.char
	function := mlx5("mlx5dv_get_data_direct_sysfs_path")
	if function == nil || C.lt_verbs_data_direct(e.c, function, &folder[0], unix.PathMax-1) != 0 {
		return ""
	}
	return C.GoString(&folder[0])
}

// registerGPU tries the ways of GPUDirect RDMA: Data Direct, the module nvidia-peermem, and a plain dma-buf.
func (e endpoint) registerGPU(data contract.Memory) error {
	if e.dataDirect() != "" && e.registerDMABuf(data, mlx5("mlx5dv_reg_dmabuf_mr"), true) == nil {
		return nil
	}
	byAddress := e.check(C.lt_verbs_register(e.c, 1))
	if byAddress == nil {
		return nil
	}
	if err := e.registerDMABuf(data, e.library.Symbol("ibv_reg_dmabuf_mr"), false); err != nil {
		return fmt.Errorf("the adapter cannot reach GPU memory (%w; %w); "+
			"load nvidia-peermem, or leave out --use-gpu-memory", byAddress, err)
	}
	return nil
}

func (e endpoint) registerDMABuf(data contract.Memory, function unsafe.Pointer, direct bool) error {
	exporter, onGPU := data.(interface {
		DMABuf(overPCIe bool) (int, error)
	})
	if !onGPU || function == nil {
		return errors.New("libibverbs is too old for dma-buf")
	}
	fd, err := exporter.DMABuf(direct)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return e.check(C.lt_verbs_register_dmabuf(e.c, function, C.int(fd), C.bool(direct)))
}
