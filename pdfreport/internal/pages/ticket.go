package pages

import (
	"slices"

	"linktest/internal/facts/dip"
	"linktest/results"
)

// ForTicket cuts the report down to what a ticket needs and what the run was made to show, and returns those topics.
func (r *Report) ForTicket() []string {
	const fewSizes = 3 // they try latency and bandwidth, and make no curve
	r.isTicket = true
	omitted := []string{"hosts", "deviation", "pairs", "ranks"}
	if !slices.ContainsFunc(r.Run.Sweeps, func(s results.Sweep) bool { return dip.IsSoak(r.Run, &s) }) {
		omitted = append(omitted, "timeline")
	}
	var sizes []int64
	for i := range r.Run.Sweeps {
		sizes = append(sizes, r.Run.Sweeps[i].MessageBytes)
	}
	if len(distinct(sizes)) <= fewSizes {
		omitted = append(omitted, "sizes")
	}
	return slices.DeleteFunc(Topics(), func(name string) bool { return slices.Contains(omitted, name) })
}
