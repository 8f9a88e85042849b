package legacy

// The stream of each of N ranks, in the byte order of the machine that wrote it:
//
//	5       "LKTST"
//	3×i32   version
//	256     host name
//	4×i32   position in a torus; 6 values from version 1.4
//	        rank 0 only: settings and summary
//	N×f64   time of the exchange that this rank starts with each other
//	N×i32   the step of that exchange, from 1
//	N×f64   with all-to-all only: this rank's time in each step
//	        rank 0 only: the retests, as N×f64 new times, N×f64 first times, N×i32 from and N×i32 to
type rankHeader struct {
	Magic   [5]byte
	Version [3]int32
	Host    [256]byte
	Torus   [4]int32
}

type runHeader struct {
	Messages, MessageBytes int32
	AllToAll               int32
	RanksPerTask           int32
	Serial, Mixed          int32
	_                      [3]int32
	Major                  int32

	Min, Max, Mean                         float64
	AllToAllMin, AllToAllMax, AllToAllMean float64
	_                                      [4]float64
}

const (
	magic           = "LKTST"
	magic2          = "LinkTest" // from 2.1.17
	rankHeaderBytes = 289
	runHeaderBytes  = 120

	// allToAllBytes is fixed in LinkTest 1.2.
	allToAllBytes = 1
)
