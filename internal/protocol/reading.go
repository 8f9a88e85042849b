package protocol

// Watch says what to read of a host.
type Watch struct {
	Cores      []int // the CPUs of its ranks
	Congestion bool  // also the counters of congestion, which rise all the time
}

// Reading holds a host's counters since it started.
type Reading struct {
	CPUTimes                     // summed over all CPUs
	Cores       map[int]CPUTimes // of those in the Watch
	MemoryStall float64          // seconds of wall time
	Counters    map[string]uint64
}

// CPUTimes are seconds since the host started.
type CPUTimes struct {
	Total, Busy, Steal float64
}
