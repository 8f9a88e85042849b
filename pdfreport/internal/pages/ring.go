package pages

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"linktest/internal/facts/load"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
)

// ring draws what each ring sustains, and its hops.
func (b *book) ring() {
	eachLoad(b, "Rings", b.loads.rings, notEmpty, func(s *results.Sweep, rings []load.Ring) {
		slower := func(p, q load.Ring) int { return cmp.Compare(p.Slowest.Rate, q.Slowest.Rate) }
		first, worst := rings[0], slices.MinFunc(rings, slower)
		if len(rings) > maxBars {
			rings = slices.SortedStableFunc(slices.Values(rings), slower)
		}
		b.ringTable(s, rings)
		b.hops(&first)
		if worst.Step != first.Step {
			b.hops(&worst)
		}
		b.hopTable(s, rings)
		b.allReduce(s)
	})
}

func (b *book) hop(f *load.Flow) string {
	const room = 190
	return b.Names.link(chart.Body, int32(f.From), f.To, room)
}

func (b *book) flowRate(f *load.Flow) string {
	if !f.OK() {
		return mishap(&f.Cell)
	}
	return b.rate(f.Rate)
}

func (b *book) ringTable(s *results.Sweep, rings []load.Ring) {
	t := chart.NewTable(chart.Words("Ring"), chart.Figures("Hops"), chart.Figures("Sustains"),
		chart.Figures("Of the port"), chart.Words("Slowest hop"), chart.Figures("Median hop"))
	for _, r := range rings[:min(len(rings), maxBars)] {
		t.Add(r.Order(), count(len(r.Hops)), b.flowRate(&r.Slowest),
			ofPort(r.Slowest.Rate, load.PortRate(s, r.Slowest.From)), b.hop(&r.Slowest), b.rate(r.Median))
	}
	b.table(Describe(s), "Each rank sends to the next while it receives from the last. "+
		"A ring sustains the rate of its slowest hop, which bounds the bus bandwidth of a collective that uses it."+
		worstOf(len(t.Rows), len(rings), "ring"), t)
}

// hops draws the rates along a ring. Where hops are too many to tell apart, each bar is the slowest of several.
func (b *book) hops(r *load.Ring) {
	const height, mostBars, mostLabels = 125, 200, 16
	rates := load.Rates(r.Hops)
	if len(rates) == 0 || !(slices.Max(rates) > 0) {
		return
	}
	group := (len(r.Hops) + mostBars - 1) / mostBars
	note := "A bar is the hop from the rank below it to the next."
	if group > 1 {
		note = "A bar is the slowest of " + several(group, "hop") + "."
	}
	x := chart.Axis{Scale: chart.Scale{Low: -0.5, High: float64(len(r.Hops)) - 0.5}, Title: "sender, along the ring",
		Label: func(at float64) string { return b.Names.tight(int32(r.Hops[int(at)].From)) }}
	x.Marks = x.Multiples(math.Ceil(float64(len(r.Hops)) / mostLabels))
	b.section("Along the ring: "+r.Order(), note, height+chart.LineHeight)
	plot := b.plot(height, x, b.rateAxis(chart.FromZero(slices.Max(rates)), ""))
	keys := []chart.Key{chart.Swatch(chart.Amber, "the slowest hop")}
	for start := 0; start < len(r.Hops); start += group {
		hops := r.Hops[start:min(start+group, len(r.Hops))]
		slowest, color := load.Slowest(hops), chart.Blue
		if !slowest.OK() {
			slowest.Rate, color, keys = plot.Y.High, chart.Red, []chart.Key{chart.Swatch(chart.Red, "failed")}
		} else if slowest.From == r.Slowest.From {
			color = chart.Amber
		}
		top, foot := plot.At(float64(start)-0.4, slowest.Rate), plot.At(float64(start+len(hops))-0.6, 0)
		b.page.Fill(color, sheet.Box{X: top.X, Y: top.Y, W: foot.X - top.X, H: foot.Y - top.Y})
	}
	b.legend(keys...)
}

func (b *book) hopTable(s *results.Sweep, rings []load.Ring) {
	const listed = 8
	type ringHop struct {
		*load.Flow
		order string
	}
	var hops []ringHop
	for _, r := range rings {
		for i := range r.Hops {
			hops = append(hops, ringHop{&r.Hops[i], r.Order()})
		}
	}
	slices.SortStableFunc(hops, func(p, q ringHop) int { return cmp.Compare(p.Rate, q.Rate) })
	t := chart.NewTable(chart.Words("Hop"), chart.Words("Ring"), chart.Figures("In the ring"),
		chart.Figures("Retested alone"), chart.Figures("Sent again"))
	for _, hop := range hops[:min(len(hops), listed)] {
		alone := ""
		for _, r := range s.Retests {
			if r.From == hop.From && r.Cell.To == hop.To {
				alone = b.flowRate(&load.Flow{Cell: r.Cell, Rate: s.Bandwidth(r.Cell.Mean)})
			}
		}
		t.Add(b.hop(hop.Flow), hop.order, b.flowRate(hop.Flow), alone, resent(float64(hop.Resent)))
	}
	b.table("The slowest hops", "A hop that is fast alone collided with others. linktest export writes every hop.", t)
}

func resent(share float64) string {
	if !(share > 0) {
		return ""
	}
	return load.Percent(share)
}

func (b *book) allReduce(s *results.Sweep) {
	t := chart.NewTable(chart.Figures("Size"), chart.Figures("Ranks"), chart.Figures("Repeats"),
		chart.Figures("Fastest rank"), chart.Figures("Slowest rank"), chart.Figures("Bus bandwidth"),
		chart.Words("Failure"))
	for _, a := range s.AllReduce {
		if a.Failure != "" {
			t.Add(size(a.MessageBytes), count(a.Ranks), "", "", "", "", a.Failure)
			continue
		}
		t.Add(size(a.MessageBytes), count(a.Ranks), strconv.Itoa(a.Repeats), shortTime(a.Min), shortTime(a.Max),
			b.rate(a.BusBandwidth(a.Max)), "")
	}
	b.table("The library's all-reduce", "Bus bandwidth is 2 (n − 1) / n × size over the slowest rank's time. "+
		"The library picks its own algorithm, which need not be a ring.", t)
}
