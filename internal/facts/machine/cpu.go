package machine

import (
	"fmt"
	"strconv"
	"strings"

	"linktest/results"
)

// CPU is a logical processor.
type CPU struct {
	_                     struct{} `cbor:",toarray"`
	ID, Core, NUMA, Group int32    // Core and Group are the lowest CPU that shares the core, and the last cache
}

// CPU describes the processor of this number.
func (r Root) CPU(id int) CPU {
	folder := "devices/system/cpu/cpu" + strconv.Itoa(id)
	lowest := func(list string, otherwise int32) int32 {
		_, _ = fmt.Sscanf(text(r.Sys, folder, list), "%d", &otherwise) // as in "4-7,12"
		return otherwise
	}
	cpu := CPU{ID: int32(id), NUMA: results.Unknown,
		Core:  lowest("topology/thread_siblings_list", int32(id)),
		Group: lowest("cache/index3/shared_cpu_list", results.Unknown)}
	for _, name := range names(r.Sys, folder) {
		if node, err := strconv.Atoi(strings.TrimPrefix(name, "node")); err == nil {
			cpu.NUMA = int32(node)
		}
	}
	return cpu
}
