package results

// GPUTest tells a rank's GPU, and the way to it, from the network. Rates are bytes per second, or 0 if not measured.
type GPUTest struct {
	Rank    int
	GPU     string // its PCI address
	Failure string // why a rate is missing
	Corrupt bool   // the copies changed the data

	// ToGPU and FromGPU are the rates of copies from and to pinned host memory.
	ToGPU, FromGPU float64

	// OnGPU and OnHost are the rates over the network with the rank's buffers there, and its partner's in host
	// memory. Each is that of the slower direction, with the best of a few partners.
	OnGPU, OnHost float64

	// These were read while the copies ran.
	PCIe      PCIePath
	Throttled string            // as in GPU.Settings
	Counters  map[string]uint64 // as in GPUDetail
}
