package results

// Collective is an operation that all ranks timed together.
type Collective struct {
	After        bool // the sweep; else before it. Only an all-to-all says so
	MessageBytes int64
	Ranks        int     // that took part
	Repeats      int     // that were timed. Only an all-reduce has them
	Min          float64 // over the ranks' times for one operation
	Avg          float64
	Max          float64
	Failure      string // why there are no times
}

type (
	// AllToAll is one exchange in which every rank sent a message to every other.
	AllToAll Collective
	// AllReduce is a library's own sum of 32-bit integers over all ranks.
	AllReduce Collective
)

// Bandwidth returns the bytes per second that a rank sends if an all-to-all takes the given time.
func (c AllToAll) Bandwidth(seconds float64) float64 {
	return float64(c.Ranks-1) * float64(c.MessageBytes) / seconds
}

// BusBandwidth returns the bytes per second that each rank must send for an all-reduce
// to take the given time, as nccl-tests defines it.
func (c AllReduce) BusBandwidth(seconds float64) float64 {
	return 2 * float64(c.Ranks-1) / float64(c.Ranks) * float64(c.MessageBytes) / seconds
}
