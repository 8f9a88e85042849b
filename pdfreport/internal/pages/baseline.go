package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/colormap"
	"linktest/pdfreport/internal/survey"
)

// baseline draws the difference matrix, and lists the hosts that changed most.
func (b *book) baseline() {
	const listed = 12
	c := b.change
	if c == nil || c.Pairs == 0 {
		return
	}
	b.begin("Against the baseline")
	threshold := survey.Threshold(b.Run)
	b.section("Change in time: "+Describe(&b.Run.Sweeps[c.Sweep]),
		fmt.Sprintf("Red got slower and blue faster. Hosts are matched by name, and both runs have %s. Of %s of hosts, %s got worse by more than %s and %s as much better.%s",
			count(len(c.Hosts)), several(c.Pairs, "ordered pair"), count(c.Worse), percent(threshold-1), count(c.Better),
			reduction(c.Grid, "worst cell if one got worse, else its largest change")), 0)
	reach := max(c.Grid.Highest, 1/c.Grid.Lowest, 1.5)
	colors := chart.Colors{Scale: chart.Scale{Low: 1 / reach, High: reach, Log: true}, Map: colormap.Diverging, Label: change}
	for i := range 9 {
		colors.Marks = append(colors.Marks, colors.Value(float64(i)/8))
	}
	m := b.hostMatrix(c.Grid, colors)
	m.Row = func(host int) string { return b.Names.named(c.Hosts[host]) }
	m.Column = m.Row
	b.matrix(m, 450)
	b.legend(chart.Swatch(chart.White, "no time in one of the runs"))

	var hosts []int
	for host, logs := range c.Logs {
		if logs.Count > 0 {
			hosts = append(hosts, host)
		}
	}
	slices.SortStableFunc(hosts, func(i, j int) int { return cmp.Compare(math.Abs(c.Logs[j].Value()), math.Abs(c.Logs[i].Value())) })
	t := chart.NewTable(chart.Words("Host"), chart.Figures("Change in time"), chart.Figures("Now"))
	for _, host := range hosts[:min(len(hosts), listed)] {
		ratio, now := math.Exp(c.Logs[host].Value()), "about the same"
		if ratio > threshold {
			now = "worse"
		} else if ratio*threshold < 1 {
			now = "better"
		}
		t.Add(m.Row(host), change(ratio), now)
	}
	b.table("The hosts that changed most", "The geometric mean over a host's pairs.", t)
}
