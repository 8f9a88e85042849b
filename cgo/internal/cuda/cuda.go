// Package cuda allocates memory on NVIDIA's GPUs, and moves messages between those of one host.
package cuda

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -I${SRCDIR}/../dl -Wall -Wextra -Wno-unused-parameter -Werror
#include "gpu.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/shm"
)

// Transport describes mode cuda.
func Transport() contract.Transport {
	return contract.Transport{
		Name:     "cuda",
		OneHost:  true,
		NeedsGPU: true,
		TakesGPU: true,
		Library:  library,
		Devices:  devices,
		Open:     open,
	}
}

func library(contract.Options) (string, error) {
	d, err := load()
	if err != nil {
		return "", err
	}
	defer d.Free()
	return fmt.Sprintf("CUDA driver %d.%d", d.version/1000, d.version%1000/10), nil
}

// devices lists every visible GPU: CUDA_VISIBLE_DEVICES narrows them, as it does for the buffers of other modes.
func devices(contract.Options) ([]contract.Device, error) {
	d, err := load()
	if err != nil {
		return nil, err
	}
	defer d.Free()
	gpus := make([]contract.Device, d.count)
	for i := range gpus {
		if gpus[i], err = d.describe(i); err != nil {
			return nil, err
		}
	}
	return gpus, nil
}

func open(config contract.Config) (*contract.Endpoint, error) {
	data, ok := config.Data.(*memory)
	if !ok {
		return nil, errors.New("mode cuda needs its buffers on the GPU")
	}
	device, err := data.describe(data.ordinal)
	if err != nil {
		return nil, err
	}
	notes, err := shm.Transport().Open(config)
	if err != nil {
		return nil, err
	}
	endpoint := C.lt_cuda_new(data.c, (*C.struct_lt_endpoint)(notes.C))
	if endpoint == nil {
		notes.Close(false)
		return nil, errors.New("out of memory")
	}
	release := func(clean bool) {
		C.lt_cuda_close(endpoint)
		notes.Close(clean)
	}
	config.Attach(unsafe.Pointer(endpoint))
	if C.lt_cuda_open(endpoint) != C.LT_OK {
		defer release(false)
		return nil, contract.Error(unsafe.Pointer(endpoint))
	}
	return &contract.Endpoint{C: unsafe.Pointer(endpoint), Device: device, Close: release}, nil
}
