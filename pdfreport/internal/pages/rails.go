package pages

import (
	"cmp"
	"slices"
	"strings"

	"linktest/internal/facts/load"
	"linktest/pdfreport/internal/chart"
	"linktest/results"
)

// rails sets what a host's rails carry at once against what they carry one by one.
func (b *book) rails() {
	hasHosts := func(r *load.Rails) bool { return len(r.Hosts) > 0 }
	eachLoad(b, "All rails at once", b.loads.rails, hasHosts, func(s *results.Sweep, r *load.Rails) {
		var names []string
		for _, sweep := range r.Sweeps {
			names = append(names, b.Run.Sweeps[sweep].Rail)
		}
		slices.SortStableFunc(r.Hosts, func(p, q load.RailHost) int { return cmp.Compare(p.Together, q.Together) })
		var rows []bar
		for _, host := range r.Hosts[:min(len(r.Hosts), maxBars)] {
			rows = append(rows, bar{
				name: b.Names.hostOf(host.Rank), pieces: []piece{{host.Together, chart.Blue}}, mark: host.Alone,
				figures: b.rate(host.Together) + ", " + load.Percent(host.Kept()) + " of " + b.rate(host.Alone),
			})
		}
		note := "What a host moves with its best partner, in the direction in which that is less. " +
			"One that falls short of its mark is bound by what its ports share: PCIe, memory or cores."
		b.section(s.Mode+" over "+strings.Join(names, ", ")+", "+size(s.MessageBytes),
			note+worstOf(len(rows), len(r.Hosts), "host"), barsHeight(len(rows)))
		b.bars(rows, chart.Swatch(chart.Blue, "all rails at once"), markKey("the sum of its rails, one by one"))
	})
}
