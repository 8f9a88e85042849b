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
	const listed = 10
	c := b.change
	if c == nil || c.Pairs == 0 {
		return
	}
	title := "Against the baseline"
	if !c.Started.IsZero() {
		title += c.Started.Format(" of 2006-01-02 15:04")
	}
	b.begin(title)
	threshold := survey.Threshold(b.Run, b.Verdict)
	b.section("Change in time: "+Describe(&b.Run.Sweeps[c.Sweep]),
		fmt.Sprintf("Red got slower and blue faster. Hosts are matched by name, and both runs have %s. "+
			"Of %s of hosts, %s got worse by more than %s and %s as much better.%s",
			count(len(c.Hosts)), several(c.Pairs, "ordered pair"), count(c.Worse), percent(threshold-1),
			count(c.Better), reduction(c.Grid, "worst cell if one got worse, else its largest change")), 0)
	reach := max(c.Grid.Highest, 1/c.Grid.Lowest, 1.5)
	colors := chart.Colors{Scale: chart.Scale{Low: 1 / reach, High: reach, Log: true}, Map: colormap.Diverging,
		Label: change}
	for i := range 9 {
		colors.Marks = append(colors.Marks, colors.Value(float64(i)/8))
	}
	m := b.hostMatrix(c.Grid, colors)
	m.Row = func(host int) string { return b.Names.named(c.Hosts[host]) }
	m.Column = m.Row
	b.matrix(m, 450)
	b.legend(chart.Swatch(chart.White, "no time in one of the runs"))

	var hosts []int
	for host, ratio := range c.Typical {
		if ratio > 0 {
			hosts = append(hosts, host)
		}
	}
	distance := func(host int) float64 { return math.Abs(math.Log(c.Typical[host])) }
	slices.SortStableFunc(hosts, func(i, j int) int { return cmp.Compare(distance(j), distance(i)) })
	t := chart.NewTable(chart.Words("Host"), chart.Figures("Change in time"))
	for _, host := range hosts[:min(len(hosts), listed)] {
		t.Add(m.Row(host), change(c.Typical[host]))
	}
	b.table("The hosts that changed most",
		"The median of a host's row. The findings say which changes are more than noise.", t)
}
