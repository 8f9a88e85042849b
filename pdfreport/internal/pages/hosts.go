package pages

import (
	"cmp"
	"fmt"
	"slices"

	"linktest/internal/base/stats"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/survey"
)

// hostMatrix returns a matrix with a row and a column for each host.
func (r *Report) hostMatrix(g *survey.Grid, colors chart.Colors) *chart.Matrix {
	name := func(host int) string { return r.Names.short[host] }
	return &chart.Matrix{Grid: g, Colors: colors, Every: r.LabelEvery, LabelRoom: 90, Row: name, Column: name}
}

// hosts draws the matrix with each host's ranks taken together, and lists the slowest hosts.
func (b *book) hosts() {
	const listed = 16
	s := b.main
	if s.ByHost == nil || !s.ByHost.Grid.Measured() {
		return
	}
	b.begin("By host")
	b.section("Average between each two hosts: "+Describe(s.Sweep),
		"The diagonal holds the pairs within a host. Two hosts show as failed if any of their pairs did."+
			reduction(s.ByHost.Grid, "worst"), 0)
	m := b.hostMatrix(s.ByHost.Grid, chart.Colors{Scale: TimeScale(s.ByHost.Grid, survey.Interval{}), Map: b.MatrixMap,
		Label: b.timingLabel(s.Sweep)})
	b.matrix(m, 425)
	b.legend(b.cellKeys(m, s)...)

	hosts := s.ByHost.Hosts
	order := make([]int, len(hosts))
	var times []float64
	for i, host := range hosts {
		order[i] = i
		if host.Across.Count > 0 {
			times = append(times, host.Across.Value())
		}
	}
	median := 0.0
	if len(times) > 0 {
		median = stats.Median(times)
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(hosts[j].Failed, hosts[i].Failed),
			cmp.Compare(hosts[j].Across.Value(), hosts[i].Across.Value()))
	})
	t := chart.NewTable(chart.Words("Host"), chart.Figures("Ranks"), chart.Figures("With other hosts"),
		chart.Figures("Time over median"), chart.Figures("Within the host"), chart.Figures("Failed"))
	for _, i := range order[:min(len(order), listed)] {
		var across, against, within string
		if mean := hosts[i].Across; mean.Count > 0 {
			across = b.timing(mean.Value(), s.Bandwidth)
			against = change(mean.Value() / median)
		}
		if mean := hosts[i].Within; mean.Count > 0 {
			within = b.timing(mean.Value(), s.Bandwidth)
		}
		t.Add(b.Names.short[i], count(len(b.Layout.Members[i])), across, against, within, count(hosts[i].Failed))
	}
	b.table(fmt.Sprintf("Hosts, worst first (%d of %s)", len(t.Rows), count(len(hosts))),
		"Averages over the pairs that a host is either end of.", t)
}

// change prints a ratio as a rise or a fall in per cent.
func change(ratio float64) string {
	switch text := percent(max(ratio-1, 1-ratio)); {
	case text == percent(0):
		return "0%"
	case ratio < 1:
		return "−" + text
	default:
		return "+" + text
	}
}
