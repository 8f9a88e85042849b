package load

import (
	"cmp"
	"slices"

	"linktest/results"
)

// gpus gives the range of each rate that the tests of GPUs measured.
func (w *writer) gpus() {
	for _, figure := range []struct {
		label, what string
		rate        func(results.GPUTest) float64
	}{
		{"To GPU", "copies from pinned host memory", func(t results.GPUTest) float64 { return t.ToGPU }},
		{"From GPU", "copies to it", func(t results.GPUTest) float64 { return t.FromGPU }},
		{"On GPU", "streams from GPU memory", func(t results.GPUTest) float64 { return t.OnGPU }},
		{"On host", "the same from host memory", func(t results.GPUTest) float64 { return t.OnHost }},
	} {
		tests := slices.DeleteFunc(slices.Clone(w.run.Sweeps[w.sweep].GPUTests), func(t results.GPUTest) bool {
			return figure.rate(t) == 0
		})
		if len(tests) == 0 {
			continue
		}
		slices.SortStableFunc(tests, func(a, b results.GPUTest) int { return cmp.Compare(figure.rate(a), figure.rate(b)) })
		least, most := tests[0], tests[len(tests)-1]
		w.add(figure.label, "%s: %s (%s on %s) to %s", figure.what, w.style.Rate(figure.rate(least)), least.GPU,
			w.host(least.Rank), w.style.Rate(figure.rate(most)))
	}
}
