package pages

import (
	"cmp"
	"fmt"
	"slices"

	"linktest/internal/facts/load"
	"linktest/pdfreport/internal/chart"
	"linktest/results"
)

// loaded sets the latency under each load against that alone.
func (b *book) loaded() {
	probed := func(l *load.Latency) bool { return len(l.Probes)+l.Missing > 0 }
	eachLoad(b, "Latency under load", b.loads.latency, probed, func(s *results.Sweep, l *load.Latency) {
		note := "Small messages between some ranks, first alone and then while the others make the load. " +
			"A time is half a round trip."
		if l.Load > 0 {
			note += " The load carried " + b.rate(l.Load) + " in all."
		}
		b.section(Describe(s), note, 5*chart.RowHeight)
		if l.Missing > 0 {
			b.write(chart.Body.In(chart.Red), fmt.Sprintf("%s of %s got no time under load, and are left out.",
				count(l.Missing), several(l.Missing+len(l.Probes), "probe")), 1)
		}
		if len(l.Probes) > 0 {
			b.factorTable(l)
			b.percentilePlot([]string{"alone", "under load"}, &l.Alone, &l.Loaded)
			b.probeTable(l.Probes)
		}
	})
}

func (b *book) factorTable(l *load.Latency) {
	t := chart.NewTable(chart.Words("Figure"), chart.Figures("Alone"), chart.Figures("Under load"),
		chart.Figures("Factor"))
	add := func(name string, alone, loaded float64) {
		t.Add(name, shortTime(alone), shortTime(loaded), load.Times(loaded/alone))
	}
	add("mean", l.Alone.Mean(), l.Loaded.Mean())
	for i, p := range load.Percentiles {
		// The factor of the 99th percentile is given for any run, as the summary gives it.
		if i == load.P99 || p.Resolves(min(l.Alone.Count(), l.Loaded.Count())) {
			add(p.Name, l.Alone.Quantile(p.Share), l.Loaded.Quantile(p.Share))
		}
	}
	t.Add("round trips", count(l.Alone.Count()), count(l.Loaded.Count()), "")
	b.rows(t)
}

func (b *book) probeTable(probes []load.Probe) {
	const listed = 8
	factor := func(p load.Probe) float64 { return p.Loaded.Mean / p.Alone.Mean }
	slices.SortStableFunc(probes, func(p, q load.Probe) int { return cmp.Compare(factor(q), factor(p)) })
	t := chart.NewTable(chart.Words("Probe"), chart.Figures("Mean alone"), chart.Figures("Under load"),
		chart.Figures("Factor"), chart.Figures("99th percentile alone"), chart.Figures("Under load"))
	tail := load.Percentiles[load.P99].Share
	for _, p := range probes[:min(len(probes), listed)] {
		t.Add(b.hop(&load.Flow{From: p.From, Cell: p.Alone}), shortTime(p.Alone.Mean), shortTime(p.Loaded.Mean),
			load.Times(factor(p)), shortTime(p.Alone.Quantile(tail)), shortTime(p.Loaded.Quantile(tail)))
	}
	b.table("The probes that suffer most", "A probe feels the load only where it shares a queue with it."+
		worstOf(len(t.Rows), len(probes), "probe"), t)
}
