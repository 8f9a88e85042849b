package results

// Kernel is the exchange that a cell times.
type Kernel string

// The kernels.
const (
	Semidirectional Kernel = "semidirectional" // A sends and B sends it back; elapsed / 2n
	Bidirectional   Kernel = "bidirectional"   // both send at once; elapsed / 2n
	Unidirectional  Kernel = "unidirectional"  // A streams and B acknowledges; elapsed / n
	Read            Kernel = "read"            // B fetches a stream from A by RDMA read, and acknowledges; elapsed / n
)

// Streams reports whether a cell's data flow one way only, from the rank that starts it to Cell.To.
func (k Kernel) Streams() bool { return k == Unidirectional || k == Read }

// Sweep is one matrix: one transport, pattern, kernel and message size.
type Sweep struct {
	Mode         string
	Kernel       Kernel
	MessageBytes int64
	Messages     int
	Warmup       int      // or Unknown
	Batch        int      // messages per sample, or Unknown
	Rail         string   // the one adapter that every rank used, when testing rail by rail
	Hosts        int      // in a scaling study, how many hosts took part; else 0
	Adaptive     bool     // adaptive routing may have spread the packets, so neither routes nor traced paths apply
	Cover        bool     // its pairs were chosen to cross every known cable without colliding
	Verbs        *Verbs   // nil in other modes, and where it was not recorded
	Devices      []Device // one per rank; empty when not recorded
	Steps        []Step
	Retests      []Retest
	Paths        []Path     // of the flows that were traced, in the sweep or in a retest
	Probes       []Probe    // of flows that failed, unless an earlier sweep has probed the same
	AllToAll     []AllToAll // before the sweep, then after it

	Pattern   Pattern     `cbor:",omitempty"`
	Beside    Load        `cbor:",omitempty"`
	Streams   int         `cbor:",omitempty"` // connections of a flow, which share its messages; 0 is one
	Senders   int         `cbor:",omitempty"` // to each receiver of an incast, as planned
	Window    float64     `cbor:",omitempty"` // seconds for which a step's flows were timed; 0 if Messages were
	Tails     bool        `cbor:",omitempty"` // each sample is one round trip, and cells have a Tail
	Rises     []Rise      // in the steps of an incast
	AllReduce []AllReduce // after the rings, in mode mpi

	GPUTests []GPUTest // with buffers on GPUs, after the largest messages of a mode or rail
}

// Device is what a rank used to reach the fabric.
type Device struct {
	Name    string  // such as "data0" or "mlx5_0:1"
	Address string  // an IP address, a LID or a GID
	Rate    float64 // nominal, in bytes per second one way; 0 when not known
	Link    string  // width and speed as the port states them, such as "4X HDR"
	GPU     string  // the PCI address of the one that held the buffers

	// In mode tcp, another interface by which the host's routes send this one's
	// traffic, and one in the same subnet that answers ARP requests in its stead.
	LeavesBy, MayArriveBy string
}

// Step is a set of flows that were measured at the same time.
type Step struct {
	Pass     int     // repeats and further pairings are passes, counted from 0
	Pairing  int     // which shuffled pairing the pass used, counted from 0
	Start    float64 // since Run.Started
	Duration float64
	Measured int // cells
	Failed   int
	Min      float64 // over the means of the measured cells
	Avg      float64
	Max      float64
}

// Purpose says why a pair was measured again.
type Purpose uint8

// The purposes of a retest.
const (
	Slowest   Purpose = iota // the pair was slow in the sweep
	Reference                // a suspect against a partner known to be good, or two good ones
	OneWay                   // the unidirectional kernel, whatever the sweep's; not comparable with First
)

func (p Purpose) String() string { return name(int(p), "slowest", "reference", "one way") }

// Retest is a cell measured alone, on a quiet fabric, after its sweep.
type Retest struct {
	From    int
	Purpose Purpose
	First   float64 // the cell's mean in the sweep; NaN if it has none
	Cell    Cell

	Out, Back Packets // sent by From, and by Cell.To

	// Together says that it runs at the same time as the retest before it, with which it shares no host and no cable.
	Together bool
}

// Bandwidth returns the bytes per second of a message that takes the given time.
func (s *Sweep) Bandwidth(seconds float64) float64 { return float64(s.MessageBytes) / seconds }
