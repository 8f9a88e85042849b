package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/diagnose"
	"linktest/internal/facts/load"
	"linktest/pdfreport/internal/chart"
	"linktest/results"
)

// incast draws what each host took from many senders, and how they shared it.
func (b *book) incast() {
	eachLoad(b, "Incast", b.loads.incasts, notEmpty, func(s *results.Sweep, incasts []load.Incast) {
		distance := b.distance()
		shares := load.SharesByDistance(incasts, distance)
		slices.SortStableFunc(incasts, func(p, q load.Incast) int { return cmp.Compare(p.Total, q.Total) })
		shown := incasts[:min(len(incasts), maxBars)]
		if len(shares) > 0 {
			note := "A bar is what a host received, and each piece of it one sender's share."
			b.section(Describe(s), note+worstOf(len(shown), len(incasts), "incast"), barsHeight(len(shown)))
			b.incastBars(shown, shares, distance)
		}
		b.incastTable(shown)
		b.shareTable(shares)
	})
}

func (b *book) incastBars(incasts []load.Incast, shares []load.Share, distance load.Distance) {
	var keys []chart.Key
	shade := map[int]int{}
	for i, share := range shares {
		shade[share.Switches] = i
		keys = append(keys, chart.Swatch(chart.SeriesColor(i), "a sender "+load.Across(share.Switches)))
	}
	var rows []bar
	for _, in := range incasts {
		row := bar{name: b.Names.hostOf(in.Receiver), figures: cmp.Or(b.rate(in.Total), "failed")}
		row.mark = portMark(in.PortRate, incasts[len(incasts)-1].Total)
		if share := ofPort(in.Total, in.PortRate); share != "" {
			row.figures += ", " + share + " of the port"
		}
		far := func(f load.Flow) int { return distance(f.From, in.Receiver) }
		nearer := func(p, q load.Flow) int { return far(p) - far(q) }
		for _, f := range slices.SortedStableFunc(slices.Values(in.Flows), nearer) {
			row.pieces = append(row.pieces, piece{f.Rate, chart.SeriesColor(shade[far(f)])})
		}
		if !math.IsNaN(row.mark) {
			keys = append(keys[:len(shares)], markKey("the port's rate"))
		}
		rows = append(rows, row)
	}
	b.bars(rows, keys...)
}

func (b *book) incastTable(incasts []load.Incast) {
	t := chart.NewTable(chart.Words("Receiver"), chart.Figures("Senders"), chart.Figures("Failed"),
		chart.Figures("Fairness"),
		chart.Figures("Shares"), chart.Words("Slowest"), chart.Figures("Sent again"), chart.Words("Counters that rose"))
	for _, in := range incasts {
		var failed, fairness, shares string
		if in.Failed > 0 {
			failed = count(in.Failed)
		}
		if rates := load.Rates(in.Flows); in.Total > 0 {
			fairness = fmt.Sprintf("%.2f", in.Fairness)
			shares = load.Percent(slices.Min(rates)/in.Total) + " to " + load.Percent(slices.Max(rates)/in.Total)
		}
		t.Add(b.Names.hostOf(in.Receiver), count(len(in.Flows)), failed, fairness, shares,
			b.Names.hostOf(load.Slowest(in.Flows).From), resent(in.Resent), load.CounterList(load.Counters(in)))
	}
	b.table("Shares and loss", "Fairness is Jain's index: 1 if all senders have the same rate. "+
		"The counters are those of loss, congestion and pauses, on all hosts of the step. "+
		"An incast is meant to raise them.", t)
}

func (b *book) shareTable(shares []load.Share) {
	if len(shares) < 2 {
		return
	}
	t := chart.NewTable(chart.Words("Senders"), chart.Figures("Flows"), chart.Figures("Of an equal share"))
	for _, share := range shares {
		t.Add(load.Across(share.Switches), count(share.Flows), load.Percent(share.OfFair))
	}
	b.table("Fairness by distance", "Far senders get less where each switch shares its port out by input, "+
		"and they come in by the same one: the parking-lot effect.", t)
}

// distance counts switches on the verdict's topology if it has a real one, else on Slurm's.
func (r *Report) distance() load.Distance {
	isReal := func(s diagnose.Switch) bool { return !s.Inferred }
	if r.Verdict == nil || !slices.ContainsFunc(r.Verdict.Switches, isReal) {
		return load.SlurmDistance(r.Run)
	}
	leafOf, parents := map[string]string{}, map[string][]string{}
	for _, s := range r.Verdict.Switches {
		parents[s.Name] = s.Parents
		for _, host := range s.Hosts {
			leafOf[host] = cmp.Or(leafOf[host], s.Name)
		}
	}
	known := map[[2]string]int{}
	return func(from, to int) int {
		leaves := [2]string{leafOf[r.Run.Ranks[from].Host], leafOf[r.Run.Ranks[to].Host]}
		if _, ok := known[leaves]; !ok {
			known[leaves] = switchesBetween(leaves, parents)
		}
		return known[leaves]
	}
}

// switchesBetween climbs from two leaves until they meet.
func switchesBetween(leaves [2]string, parents map[string][]string) int {
	sides := [2][]string{{leaves[0]}, {leaves[1]}}
	for level := range maxLevels {
		shared := func(name string) bool { return name != "" && slices.Contains(sides[1], name) }
		if slices.ContainsFunc(sides[0], shared) {
			return 2*level + 1
		}
		for i, side := range sides {
			var above []string
			for _, name := range side {
				above = append(above, parents[name]...)
			}
			sides[i] = distinct(above)
		}
	}
	return results.Unknown
}
