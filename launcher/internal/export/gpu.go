package export

import (
	"linktest/internal/facts/machine"
	"linktest/results"
)

type gpuTest struct {
	Rank      int               `json:"rank"`
	ToGPU     *float64          `json:"to_gpu_bytes_per_s"`
	FromGPU   *float64          `json:"from_gpu_bytes_per_s"`
	OnGPU     *float64          `json:"on_gpu_bytes_per_s"`
	OnHost    *float64          `json:"on_host_bytes_per_s"`
	Throttled *string           `json:"throttled"`
	Counters  map[string]uint64 `json:"counters"`
	Failure   string            `json:"failure,omitempty"`
	GPU       string            `json:"pci"`
	Width     *int              `json:"pcie_width"`
	Speed     *float64          `json:"pcie_gt_per_s"`
}

func describeGPUTests(tests []results.GPUTest) (described []gpuTest) {
	for _, t := range tests {
		link := t.PCIe.Device()
		described = append(described, gpuTest{Rank: t.Rank, ToGPU: known(t.ToGPU, 0), FromGPU: known(t.FromGPU, 0),
			OnGPU: known(t.OnGPU, 0), OnHost: known(t.OnHost, 0), Throttled: known(t.Throttled, machine.Unknown),
			Counters: t.Counters, Failure: t.Failure, GPU: t.GPU, Width: known(link.Width, 0), Speed: known(link.Speed, 0)})
	}
	return described
}
