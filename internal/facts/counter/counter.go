// Package counter lists the counters of network ports that a run watches, and says what a rise of each means.
package counter

import (
	"math"
	"slices"
	"strings"
)

// Meaning is what the rise of a counter says about its own link. The gravest comes first.
type Meaning int

// The meanings.
const (
	Down       Meaning = iota // the link went down
	Burst                     // errors came so fast that the port acted on them, which a sound link never sees
	Damage                    // a symbol or packet was damaged on this link, which a sound one sees rarely
	Elsewhere                 // a packet arrived damaged, from anywhere on its path
	Loss                      // a packet was dropped or sent again, which load explains as well as a fault
	Congestion                // the port had to wait or slow down: no fault
)

// Counter is one counter of a port.
type Counter struct {
	Name    string // of its file in sysfs
	Meaning Meaning

	// These are set for InfiniBand's PortCounters, which stop at their maximum instead of wrapping.
	Attribute string // as ibqueryerrors and perfquery print it
	Max       uint64
}

// The counters that have rules of their own.
const (
	CarrierChanges = "carrier_changes"  // counts going down and coming up alike
	ReceiveErrors  = "rx_errors"        // some drivers add ReceiveOverruns and WrongLengths to it
	WrongLengths   = "rx_length_errors" // mostly frames above the MTU
)

// The counters of a GPU that have rules of their own.
const (
	NVLinkRecoveries = "nvlink_recoveries" // a link had to be trained again
	RemappedRows     = "remapped_rows"
)

// ReceiveOverruns count the packets that an interface had no room for.
var ReceiveOverruns = []string{"rx_over_errors", "rx_fifo_errors", "rx_missed_errors"}

// OfInterfaces are the counters of a network interface.
var OfInterfaces = []Counter{
	{Name: CarrierChanges, Meaning: Down},
	{Name: "rx_crc_errors", Meaning: Damage},
	{Name: ReceiveErrors, Meaning: Damage},
	{Name: WrongLengths, Meaning: Loss},
	{Name: "tx_errors", Meaning: Loss},
	{Name: "rx_dropped", Meaning: Loss},
	{Name: "tx_dropped", Meaning: Loss},
	{Name: "rx_over_errors", Meaning: Loss},
	{Name: "rx_fifo_errors", Meaning: Loss},
	{Name: "rx_missed_errors", Meaning: Loss},
}

// OfRDMAPorts are the counters of an InfiniBand, RoCE or Omni-Path port. No driver has all of them.
var OfRDMAPorts = []Counter{
	{"link_downed", Down, "LinkDownedCounter", math.MaxUint8},
	{"link_error_recovery", Burst, "LinkErrorRecoveryCounter", math.MaxUint8},
	{"local_link_integrity_errors", Burst, "LocalLinkIntegrityErrors", 1<<4 - 1},
	{"excessive_buffer_overrun_errors", Burst, "ExcessiveBufferOverrunErrors", 1<<4 - 1},
	{"symbol_error", Damage, "SymbolErrorCounter", math.MaxUint16},
	{"port_rcv_errors", Damage, "PortRcvErrors", math.MaxUint16},
	{"port_rcv_remote_physical_errors", Elsewhere, "PortRcvRemotePhysicalErrors", math.MaxUint16},
	{"port_xmit_discards", Loss, "PortXmitDiscards", math.MaxUint16},
	{"port_xmit_wait", Congestion, "PortXmitWait", math.MaxUint32},

	// mlx5
	{Name: "rx_icrc_encapsulated", Meaning: Elsewhere},
	{Name: "packet_seq_err", Meaning: Loss},
	{Name: "out_of_sequence", Meaning: Loss},
	{Name: "local_ack_timeout_err", Meaning: Loss},
	{Name: "req_transport_retries_exceeded", Meaning: Loss},
	{Name: "roce_adp_retrans", Meaning: Loss},
	{Name: "out_of_buffer", Meaning: Congestion},
	{Name: "np_cnp_sent", Meaning: Congestion},
	{Name: "rp_cnp_handled", Meaning: Congestion},

	// EFA
	{Name: "rx_drops", Meaning: Loss},
	{Name: "retrans_pkts", Meaning: Loss},
	{Name: "retrans_timeout_events", Meaning: Loss},
	{Name: "unresponsive_remote_events", Meaning: Loss},

	// Soft-RoCE
	{Name: "retry_exceeded_err", Meaning: Loss},
}

// OfSlingshot are those of a Slingshot adapter's telemetry. A link also replays what its far end found damaged.
var OfSlingshot = []Counter{
	{Name: "hni_pcs_uncorrected_cw", Meaning: Damage},
	{Name: "hni_llr_tx_replay_event", Meaning: Loss},
}

var all = slices.Concat(OfInterfaces, OfRDMAPorts, OfSlingshot)

// Find returns the counter of a recorded name such as "mlx5_0:1/symbol_error", or of an attribute.
// One that it does not know counts as Loss.
func Find(recorded string) Counter {
	name := recorded[strings.LastIndex(recorded, "/")+1:]
	for _, c := range all {
		if c.Name == name || c.Attribute == name && name != "" {
			return c
		}
	}
	return Counter{Name: name, Meaning: Loss}
}

// Saturated says whether the counter has stopped at this value, so that it can show no more errors.
func (c Counter) Saturated(value uint64) bool {
	return c.Max > 0 && value == c.Max && c.Meaning <= Damage
}
