package results

import (
	"strings"
	"time"
)

// Unknown stands for a whole number that the source does not record. An unknown
// string is empty, an unknown time.Time is zero and an unknown float is NaN.
const Unknown = -1

// Run is one execution of a link test.
type Run struct {
	Tool     string // what measured: "linktest", "LinkTest" or "mympingpong"
	Version  string // of that tool
	Commit   string // that it was built from, if that is known
	Started  time.Time
	Written  time.Time // when the last record was saved
	Complete bool      // the run reached the end of its plan, with or without faults
	Stopped  string    // why it did not, when known
	Launcher string    // the host that coordinated it
	Job      Job
	Settings Settings
	Topology string // as `scontrol show topology` printed it
	Declared Declared
	Inputs   Inputs
	Ranks    []Rank
	Hosts    []Host // the inventory, in order of first rank; without hosts that never answered
	Sweeps   []Sweep
	Samples  []HostSample // in order of time
	Warnings []string     // damage that the reader stepped over

	Sittings []Sitting `cbor:",omitempty"` // before the last, if the run was resumed

	PortNames map[string]string // SWITCH:PORT for the addresses of routers

	// Cells appends to dst every stored cell of a sweep that rank from started,
	// ordered by To, then Pass. It is safe for concurrent use. Most callers want
	// [Run.Row], which merges the passes.
	Cells func(dst []Cell, sweep, from int) ([]Cell, error) `json:"-"`
}

// Job places a run in Slurm. It is zero for a run outside Slurm.
type Job struct {
	ID      string
	Cluster string
	Omitted []OmittedNode // nodes that were asked for and took no part
}

// OmittedNode is a Slurm node that a run left out.
type OmittedNode struct {
	Node   string
	Reason string
	Fault  bool // it should have taken part and could not
}

// Settings are the choices that hold for all sweeps of a run.
type Settings struct {
	Title        string
	Units        string // of bandwidth in findings and reports: "bits", "bytes" or "binary"; empty for the first
	Command      string // a shell command that repeats the run
	Serial       bool   // one pair at a time
	Bisection    bool
	Split        int // under bisection, the first rank of the second side
	AllToAll     bool
	AcrossHosts  bool // pairs within a host were skipped
	ShuffleSteps bool
	Pairings     int // shuffled pairings of the ranks; 0 for their natural order
	Rounds       int // steps sampled per pass; 0 for all of them
	Seed         uint64
	Retests      int // asked for, per sweep, or Unknown
	Buffers      int // in rotation, or Unknown
	RandomBuffer bool
	BufferSeed   uint32
	CheckBuffers bool
	GPUMemory    bool
	Timeout      float64
	Limits       Limits
	Focus        string // hosts that were tested against a few partners, in place of all pairs; spaces part them
}

// Suspects returns the hosts of Focus.
func (s *Settings) Suspects() []string { return strings.Fields(s.Focus) }

// Limits are the absolute demands on a fabric. Zero means no demand.
type Limits struct {
	Threshold    float64 // how much slower than its class a pair must be to matter; 0.15 is 15%
	MinBandwidth float64 // bytes per second, at the largest message size
	MaxLatency   float64 // at the smallest message size
	MinPortShare float64 // of the port's nominal rate; 0.8 is 80%
	MaxTail      float64 // the 99th percentile, at the smallest message size
}

// Rank is one process of the run. Numbers that it does not record are Unknown.
type Rank struct {
	Host      string
	Node      string // Slurm's name for the host
	Place     string // SLURM_TOPOLOGY_ADDR, such as "spine.leaf2.n03"
	Component int    // of a heterogeneous job
	Core      int
	NUMA      int
	CoreGroup int  // the lowest core that shares this core's last-level cache
	Shared    bool // the run had more ranks than cores there, so times include waiting for the core
	State     State
	Reason    string // for a state other than Active
	Outage    Outage
}

// State is how a rank ended the run.
type State uint8

// The states of a rank.
const (
	Active      State = iota
	Lost              // died or froze
	Absent            // never joined
	SetupFailed       // joined, but could not open a transport or its buffers
	SetAside          // alive, but reached nobody
)

func (s State) String() string {
	return name(int(s), "active", "lost", "absent", "set-up failed", "set aside")
}

// HostSample is what a host went through between its previous sample and At.
// One rank on each host takes the samples.
type HostSample struct {
	Rank           int
	At             float64 // since Run.Started
	Load           float64 // CPU time used by other processes than the run's, as a share of all cores
	Steal          float64 // share of CPU time that a hypervisor took
	MemoryPressure float64 // share of the time in which some task stalled on memory

	// Counters holds the error counters that rose, with their increase, under
	// names such as "data0/rx_errors", "tcp/retransmits" or "mlx5_0:1/symbol_error".
	Counters map[string]uint64

	// Saturated names the error counters that were first seen at their maximum, where they stop.
	Saturated []string

	// CoreLoad holds, by [Rank.Core], the share of that core's time that other processes than the run's
	// or a hypervisor took. Idle cores are left out. It counts only if PerCore is set.
	CoreLoad map[int]float64
	PerCore  bool
}

// name returns the word for an enumerated value, which a newer release may have added.
func name(value int, words ...string) string {
	if value < len(words) {
		return words[value]
	}
	return "unknown"
}
