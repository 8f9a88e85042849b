package ofi

import (
	"cmp"
	"io/fs"
	"slices"

	"linktest/cgo/internal/hca"
	"linktest/internal/facts/machine"
)

// fastestProvider returns the ways of the provider whose working adapters have the highest sum of rates, or all
// ways if none has a fabric adapter. libfabric's own order would put a management port with RoCE before Slingshot.
func fastestProvider(sys fs.FS, all []way, wanted []string) []way {
	rates := map[string]float64{}
	counted := map[[2]string]bool{}
	best := ""
	for _, w := range all {
		device := w.describe(sys)
		key := [2]string{w.provider, device.Name}
		if w.down || w.overIP() || !device.Fabric || counted[key] || !hca.Wanted(wanted, device.Name) {
			continue
		}
		counted[key] = true
		rates[w.provider] += cmp.Or(device.Rate, machine.AssumedRate)
		if rates[w.provider] > rates[best] {
			best = w.provider
		}
	}
	if best == "" {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(w way) bool { return w.provider != best })
}
