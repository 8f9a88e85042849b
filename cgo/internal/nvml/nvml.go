// Package nvml asks NVIDIA's management library about a GPU. The library is opened when the first one is asked about.
package nvml

// #cgo CFLAGS: -Wall -Wextra -Werror
// #cgo LDFLAGS: -ldl
import "C"

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"linktest/cgo/internal/dl"
	"linktest/internal/facts/counter"
	"linktest/internal/facts/machine"
)

//go:generate ./list-functions

const (
	// patience allows for waking eight GPUs that are not in persistence mode.
	patience = 25 * time.Second

	// mostLinks is what the header of NVML 13 allows a GPU.
	mostLinks = 36
)

// hung says that a call has not returned, as happens with a broken GPU. No other is made then.
var hung atomic.Bool

var started = sync.OnceValue(func() (ok bool) {
	dl.KeepSignals(func() { ok = nvml.Init() == nvml.SUCCESS })
	return ok
})

type state struct {
	settings map[string]string
	detail   machine.GPUDetail
}

// Read returns what can be known of the GPU at a PCI address, which is nothing without the library.
func Read(address string) (map[string]string, machine.GPUDetail) {
	s := within(patience, func() state { return read(address) })
	return s.settings, s.detail
}

func within(limit time.Duration, ask func() state) state {
	if hung.Load() {
		return state{}
	}
	answer := make(chan state, 1)
	go func() { answer <- ask() }()
	select {
	case s := <-answer:
		return s
	case <-time.After(limit):
		hung.Store(true)
		return state{}
	}
}

func read(address string) state {
	if !started() {
		return state{}
	}
	gpu, status := nvml.DeviceGetHandleByPciBusId(address)
	if status == nvml.ERROR_GPU_IS_LOST {
		return state{settings: map[string]string{machine.Lost: machine.Yes}}
	}
	if status != nvml.SUCCESS {
		return state{} // such as one that the job may not use
	}
	s := state{settings: map[string]string{machine.Lost: machine.No}}
	s.readThrottling(gpu)
	s.readRows(gpu)
	s.readFabric(gpu)
	s.readLinks(gpu)
	if part, status := gpu.GetBoardPartNumber(); status == nvml.SUCCESS && part != "" {
		s.settings[machine.Part] = part
	}
	if serial, status := gpu.GetSerial(); status == nvml.SUCCESS {
		s.detail.Serial = serial
	}
	return s
}

func (s *state) count(name string, value uint64) {
	if value == 0 {
		return
	}
	if s.detail.Counters == nil {
		s.detail.Counters = map[string]uint64{}
	}
	s.detail.Counters[name] += value
}

// readThrottling leaves out what a sound GPU does: idling, and keeping to its power cap.
func (s *state) readThrottling(gpu nvml.Device) {
	reasons, status := gpu.GetCurrentClocksEventReasons()
	if status == nvml.ERROR_FUNCTION_NOT_FOUND {
		reasons, status = gpu.GetCurrentClocksThrottleReasons() // before driver 535
	}
	switch {
	case status != nvml.SUCCESS:
	case reasons&(nvml.ClocksEventReasonSwThermalSlowdown|nvml.ClocksThrottleReasonHwThermalSlowdown) != 0:
		s.settings[machine.Throttled] = "heat"
	case reasons&nvml.ClocksThrottleReasonHwPowerBrakeSlowdown != 0:
		s.settings[machine.Throttled] = "the power brake"
	case reasons&nvml.ClocksThrottleReasonHwSlowdown != 0:
		s.settings[machine.Throttled] = "a hardware slowdown"
	default:
		s.settings[machine.Throttled] = machine.No
	}
}

func (s *state) readRows(gpu nvml.Device) {
	corrected, uncorrected, pending, failed, status := gpu.GetRemappedRows()
	switch {
	case status != nvml.SUCCESS:
		return
	case failed:
		s.settings[machine.RowRemapping] = machine.Failed
	case pending:
		s.settings[machine.RowRemapping] = machine.Pending
	default:
		s.settings[machine.RowRemapping] = machine.Done
	}
	s.count(counter.RemappedRows, uint64(corrected+uncorrected))
}

// readFabric learns nothing before Hopper, whose NVSwitches need the fabric manager all the same.
func (s *state) readFabric(gpu nvml.Device) {
	info, status := gpu.GetGpuFabricInfoV().V2()
	if status != nvml.SUCCESS {
		var old nvml.GpuFabricInfo
		old, status = gpu.GetGpuFabricInfo() // before driver 550
		info = nvml.GpuFabricInfo_v2{ClusterUuid: old.ClusterUuid, Status: old.Status, CliqueId: old.CliqueId,
			State: old.State}
	}
	switch outcome := nvml.Return(info.Status); {
	case status != nvml.SUCCESS, info.State == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED:
	case info.State == nvml.GPU_FABRIC_STATE_NOT_STARTED:
		s.settings[machine.FabricManager] = "not started"
	case info.State == nvml.GPU_FABRIC_STATE_IN_PROGRESS:
		s.settings[machine.FabricManager] = "in progress"
	case info.State != nvml.GPU_FABRIC_STATE_COMPLETED, outcome == nvml.ERROR_NOT_SUPPORTED:
	case outcome != nvml.SUCCESS:
		s.settings[machine.FabricManager] = "failed (" + strings.ToLower(outcome.Error()) + ")"
	default:
		s.settings[machine.FabricManager] = machine.Ready
		if info.ClusterUuid != [len(info.ClusterUuid)]uint8{} {
			s.detail.Partition = fmt.Sprintf("%x.%d", info.ClusterUuid, info.CliqueId)
		}
	}
}

func (s *state) readLinks(gpu nvml.Device) {
	if mode, _, status := gpu.GetMigMode(); status == nvml.SUCCESS && mode == nvml.DEVICE_MIG_ENABLE {
		return // which may switch them off
	}
	var up []int
	for link := range mostLinks {
		active, status := gpu.GetNvLinkState(link)
		absent := status == nvml.ERROR_NOT_SUPPORTED || status == nvml.ERROR_INVALID_ARGUMENT
		if status != nvml.SUCCESS && !absent {
			return
		}
		if !absent && active == nvml.FEATURE_ENABLED {
			up = append(up, link)
		}
	}
	s.settings[machine.NVLinks] = strconv.Itoa(len(up))
	s.readLinkErrors(gpu, up)
}

// linkErrors are the fields of a link. A GPU has the first three, or from Blackwell on the others.
var linkErrors = map[uint32]string{
	nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY:            "nvlink_replays",
	nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY:          counter.NVLinkRecoveries,
	nvml.FI_DEV_NVLINK_ERROR_DL_CRC:               "nvlink_crc_errors",
	nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS:           "nvlink_receive_errors",
	nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS: counter.NVLinkRecoveries,
	nvml.FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS:        "nvlink_symbol_errors",
}

func (s *state) readLinkErrors(gpu nvml.Device, links []int) {
	var fields []nvml.FieldValue
	for _, link := range links {
		for id := range linkErrors {
			fields = append(fields, nvml.FieldValue{FieldId: id, ScopeId: uint32(link)})
		}
	}
	fields = append(fields, nvml.FieldValue{})[:len(fields)] // some drivers touch one entry more
	if len(fields) == 0 || gpu.GetFieldValues(fields) != nvml.SUCCESS {
		return
	}
	for _, field := range fields {
		if nvml.Return(field.NvmlReturn) != nvml.SUCCESS {
			continue
		}
		value := binary.NativeEndian.Uint64(field.Value[:])
		if nvml.ValueType(field.ValueType) == nvml.VALUE_TYPE_UNSIGNED_INT {
			value = uint64(binary.NativeEndian.Uint32(field.Value[:]))
		}
		s.settings[machine.NVLinkErrors] = machine.Counted
		s.count(linkErrors[field.FieldId], value)
	}
}
