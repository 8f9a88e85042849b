package diagnose

import "time"

// Verdict is the answer for a run, or for one host.
type Verdict string

// The verdicts.
const (
	Healthy      Verdict = "healthy"
	Faulty       Verdict = "faulty"
	Inconclusive Verdict = "inconclusive"
)

// Severity says what a finding means for the verdict. Only a fault makes it faulty.
type Severity string

// The severities.
const (
	Fault   Severity = "fault"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Kind says what a finding is about.
type Kind string

// The kinds. Those from KindCongestion on are never faults.
const (
	KindHost        Kind = "host"   // a host, or one of its adapters
	KindPair        Kind = "pair"   // two hosts that are fine with all others
	KindUplink      Kind = "uplink" // a switch's way up
	KindSwitch      Kind = "switch"
	KindCable       Kind = "cable"
	KindRail        Kind = "rail" // the same adapter on every host
	KindUnreachable Kind = "unreachable"
	KindLost        Kind = "lost"
	KindCorruption  Kind = "corruption"
	KindFabric      Kind = "fabric" // slow everywhere
	KindRegression  Kind = "regression"
	KindCongestion  Kind = "congestion"
	KindBusy        Kind = "busy"
	KindJitter      Kind = "jitter"
	KindConfig      Kind = "config"  // a host is set up unlike the others
	KindControl     Kind = "control" // the management network
)

// Cause says what is wrong with a culprit. It is empty if the run does not show that.
type Cause string

// The causes.
const (
	CauseRate     Cause = "rate"     // it carries less than its neighbours
	CauseLoss     Cause = "loss"     // it loses packets
	CauseMTU      Cause = "mtu"      // it drops large packets
	CauseFlapping Cause = "flapping" // it comes and goes
	CauseErrors   Cause = "errors"   // its error counters rose
	CausePCIe     Cause = "pcie"     // its PCIe link is narrow or slow
	CauseDown     Cause = "down"     // it carries nothing
	CauseAddress  Cause = "address"  // a wrong netmask, a duplicate address or no route
	CauseFilter   Cause = "filter"   // a firewall

	CauseGPU       Cause = "gpu"       // a GPU is missing or throttled, or its memory is failing
	CauseNVLink    Cause = "nvlink"    // an NVLink, or the fabric manager
	CauseGPUDirect Cause = "gpudirect" // the way between an adapter and a GPU
	CauseQoS       Cause = "qos"       // PFC, ECN, or what leads traffic to them
	CausePartition Cause = "partition" // InfiniBand's partition keys
)

// Result is the verdict on a run. As JSON it is what `linktest check --json` prints.
type Result struct {
	Verdict  Verdict   `json:"verdict"`
	Reason   string    `json:"reason"`   // one sentence
	Findings []Finding `json:"findings"` // faults first

	Open     []OpenItem `json:"open"`     // what keeps the run from being healthy, besides faults
	Untested []Untested `json:"untested"` // the nodes that were asked for and not measured

	// Cables is nil unless the run was a cover.
	Cables *Coverage `json:"cables,omitempty"`

	Criteria []Criterion `json:"criteria,omitempty"` // the acceptance sheet; empty without limits
	Speeds   []Speeds    `json:"-"`                  // of the sweeps that crossed the network, largest messages first

	Units      string      `json:"-"` // in which the findings give bandwidth; see Options
	Threshold  float64     `json:"-"` // by which something had to be slower to matter; 0.15 is 15%
	Hosts      []Host      `json:"-"` // in order of their first rank
	Switches   []Switch    `json:"-"` // of the topology that the run spans, or else the groups that its times show
	Comparison *Comparison `json:"-"` // nil without a comparable baseline
	Plugs      []Plug      `json:"-"` // where the culprits are plugged in
}

// OpenItem is something that the run neither blames on a part nor clears.
type OpenItem struct {
	ID      string   `json:"id"`    // that of its finding, if it has one
	Hosts   []string `json:"hosts"` // that it casts doubt on
	Summary string   `json:"summary"`
	Remedy  string   `json:"remedy"` // what would settle it
}

// Untested is a node that was asked for and not measured.
type Untested struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
}

// Coverage lists the known cables between switches by their IDs, such as "cable:leaf1:3,spine2:1".
type Coverage struct {
	Covered []string `json:"covered"` // flows crossed them in both directions
	Missed  []string `json:"missed"`
}

// Finding is one thing that is wrong or worth knowing. Hosts, Switches and Ports
// name the culprit, not all whom it slows.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	Remedy   string   `json:"remedy"`
	Hosts    []string `json:"hosts"`
	Switches []string `json:"switches"`
	Ports    []string `json:"ports"`    // such as "leaf3:21"
	Adapters []string `json:"adapters"` // if only some of a host's are at fault
	Nodes    []string `json:"nodes"`    // Slurm's names of those Hosts that have one

	// Confirmed says that retests on a quiet fabric, in turn with good pairs,
	// bore the finding out and left no other part in common.
	Confirmed    bool     `json:"confirmed"`
	Evidence     []string `json:"evidence"`     // sentences
	Alternatives []string `json:"alternatives"` // what the data cannot tell apart from the culprit
	Sweep        int      `json:"sweep"`        // the one that shows it best, or results.Unknown

	ID    string `json:"id"` // the same for the same part in every run, such as "host:n06"
	Cause Cause  `json:"cause"`

	// These are nil where the finding has no such figure.
	Confidence *float64 `json:"confidence"` // the chance, from 0 to 1, that the culprit is the right one
	Slowdown   *float64 `json:"slowdown"`   // Measured over Expected
	Measured   *float64 `json:"measured_s"` // seconds for a message through the culprit
	Expected   *float64 `json:"expected_s"` // the same, if it were sound

	Ranks []int    `json:"-"` // whose rows and columns show it: those on the host, or below the switch
	Pairs [][2]int `json:"-"` // some of the cells that show it, as from and to

	// Connections are the pairs of ranks that its evidence counts. They are nil if it has all those of its Ranks.
	// One connection is both cells of a pair, unless the kernel streams.
	Connections [][2]int `json:"-"`
}

// Host is what a run shows of one host.
type Host struct {
	Name string
	Node string // Slurm's name, if known

	// Verdict is Faulty if a fault names the host. It is Healthy if the host was as fast as expected
	// in what the run tested, and no open item casts doubt on it.
	Verdict Verdict

	// Slowdown is the host's time with its best partners over the expected time, in the sweep
	// where that is highest: 1 is normal. It is NaN if nothing was measured.
	Slowdown float64
}

// Switch is a switch of the topology.
type Switch struct {
	Name    string
	Level   int      // 0 for a leaf
	Parents []string // the switches above it that it is linked to
	Hosts   []string // the run's hosts that are plugged into it

	// Inferred says that no topology has this switch: it stands for hosts that are faster among themselves.
	Inferred bool
}

// Comparison sets a sweep against the like sweep of a baseline, by host name.
type Comparison struct {
	Sweep         int
	BaselineSweep int
	Hosts         []string  // those in both runs, in this run's order
	Started       time.Time // when the baseline did

	// Row appends, for each of Hosts, the time from Hosts[from] to it over the
	// same time in the baseline: above 1 is worse. It is NaN where either run
	// has no time. Row reads both runs, and is safe for concurrent use.
	Row func(dst []float64, from int) ([]float64, error)
}
