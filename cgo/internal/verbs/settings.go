package verbs

/*
#include "verbs.h"
*/
import "C"

import (
	"time"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/hca"
)

// An adapter waits ackUnit times a power of two before it sends a packet again.
const (
	ackUnit     = 4096 * time.Nanosecond
	shortestAck = C.LT_VERBS_SHORTEST_ACK
	longestAck  = 18 // 1.07 s, which congestion alone does not reach
)

// ackTimeout returns the longest wait with which the adapter has made all its attempts within the run's
// time-out. A pair that fails then has the adapter's own account of why.
func ackTimeout(timeout time.Duration) int {
	const attempts = C.LT_VERBS_RETRIES + 1
	power := longestAck
	for power > shortestAck && attempts*(ackUnit<<power) > timeout {
		power--
	}
	return power
}

func settings(config contract.Config, port hca.Port, address hca.Address) C.struct_lt_verbs_settings {
	s := C.struct_lt_verbs_settings{
		port:          C.int(port.Number),
		gid_index:     C.int(address.GIDIndex),
		pkey_index:    C.int(address.PKeyIndex),
		traffic_class: C.int(config.Verbs.TrafficClass),
		service_level: C.int(config.Verbs.ServiceLevel),
		mtu:           C.int(config.Verbs.MTU),
		ack_timeout:   C.int(ackTimeout(config.Timeout)),
	}
	if config.Verbs.AdaptiveWrites {
		s.adaptive = 1
	}
	if port.FollowsFlowLabel(address) {
		s.follows_label = 1
	}
	return s
}
