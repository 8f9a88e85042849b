package profile

import (
	"linktest/cgo"
	"linktest/internal/base/exit"
	"linktest/results"
)

// HasAdapters reports whether a transport lets the run choose among a host's adapters.
func HasAdapters(t cgo.Transport) bool { return t.Devices != nil && !t.OneHost }

// CheckModes refuses settings that these modes cannot honour on any host. Auto passes, since it may become any.
func (p *Profile) CheckModes(modes []string) error {
	hasRails := false
	for _, mode := range modes {
		t, known := cgo.Find(mode)
		hasRails = hasRails || !known || HasAdapters(t)
		switch {
		case !known:
		case p.GPUMemory && !t.TakesGPU && !t.NeedsGPU:
			return exit.Usagef("mode %s cannot use GPU memory", mode)
		case p.Kernel == results.Read && !t.Reads:
			return exit.Usagef("mode %s has no RDMA read; --kernel read needs --mode ibverbs", mode)
		}
	}
	if p.Rails && !hasRails {
		return exit.Usagef("--rails needs a mode with adapters to choose from, such as ibverbs; " +
			"for tcp, run once for each --interface")
	}
	return nil
}
