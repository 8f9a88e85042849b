package load

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"linktest/internal/base/units"
	"linktest/results"
)

// Line is a labelled sentence of a summary. An empty label goes on with the one before.
type Line struct{ Label, Text string }

// writer gathers the lines of a sweep.
type writer struct {
	run   *results.Run
	sweep int
	style units.Style
	lines []Line
}

func (w *writer) add(label, format string, args ...any) {
	w.lines = append(w.lines, Line{label, fmt.Sprintf(format, args...)})
}

func (w *writer) host(rank int) string {
	return cmp.Or(w.run.Ranks[rank].Host, fmt.Sprint("rank ", rank))
}

// link names a flow by its hosts, and within one by its ranks.
func (w *writer) link(f *Flow) string {
	from, to := w.host(f.From), w.host(int(f.To))
	if from == to {
		return fmt.Sprintf("rank %d -> %d on %s", f.From, f.To, from)
	}
	return from + " -> " + to
}

// Lines words the figures that a sweep has beyond those of its cells, the main one first.
func Lines(run *results.Run, sweep int, style units.Style) ([]Line, error) {
	w := &writer{run: run, sweep: sweep, style: style}
	var err error
	s := &run.Sweeps[sweep]
	switch {
	case s.Pattern == results.Ring:
		err = w.rings()
		w.allReduce()
	case s.Pattern == results.Incast:
		err = w.incasts()
	case LeadsRails(run, sweep):
		err = w.rails()
	case IsLoaded(s):
		err = w.latency()
	case s.Tails:
		err = w.tails()
	case HasStreams(s):
		err = w.streams()
	}
	w.gpus()
	return w.lines, err
}

// Percent prints a share, as in "96%" or "0.42%".
func Percent(share float64) string {
	if share > 0 && share < 0.0995 {
		return fmt.Sprintf("%.2g%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Times prints a factor, as in "1.2 times" or "35 times".
func Times(factor float64) string {
	switch {
	case factor < 1:
		return units.Digits(factor, 2) + " times"
	case factor < 9.95:
		return fmt.Sprintf("%.1f times", factor)
	}
	return fmt.Sprintf("%.0f times", factor)
}

func (w *writer) ofPort(rate, port float64) string {
	if math.IsNaN(port) {
		return ""
	}
	return fmt.Sprintf(" (%s of the port's %s)", Percent(rate/port), w.style.Rate(port))
}

// rings gives the worst ring in rank order, and the worst shuffled one.
func (w *writer) rings() error {
	rings, err := Rings(w.run, w.sweep)
	for _, shuffled := range []bool{false, true} {
		alike := slices.DeleteFunc(slices.Clone(rings), func(r Ring) bool { return r.Shuffle > 0 != shuffled })
		if len(alike) == 0 {
			continue
		}
		worst := slices.MinFunc(alike, func(a, b Ring) int { return cmp.Compare(a.Slowest.Rate, b.Slowest.Rate) })
		label, order := "Ring", "in rank order"
		if shuffled {
			label, order = "Shuffled", "in another order"
		}
		if len(alike) > 1 {
			order += fmt.Sprintf(", the worst of %d,", len(alike))
		}
		if !worst.Slowest.OK() {
			w.add(label, "%s broke at %s", order, w.link(&worst.Slowest))
			continue
		}
		w.add(label, "%s sustains %s, held by %s; median hop %s",
			order, w.style.Rate(worst.Slowest.Rate), w.link(&worst.Slowest), w.style.Rate(worst.Median))
	}
	return err
}

func (w *writer) allReduce() {
	for _, a := range w.run.Sweeps[w.sweep].AllReduce {
		if a.Failure != "" {
			w.add("All-reduce", "%s failed: %s", units.Size(a.MessageBytes), a.Failure)
			continue
		}
		w.add("All-reduce", "%s over %s in %s; bus bandwidth %s", units.Size(a.MessageBytes),
			units.Count(a.Ranks, "rank"), units.BriefTime(a.Max), w.style.Rate(a.BusBandwidth(a.Max)))
	}
}

func (w *writer) incasts() error {
	incasts, err := Incasts(w.run, w.sweep)
	incasts = slices.DeleteFunc(incasts, func(in Incast) bool { return !(in.Total > 0) })
	if len(incasts) == 0 {
		return err
	}
	slices.SortStableFunc(incasts, func(a, b Incast) int { return cmp.Compare(a.Total, b.Total) })
	lowest, median := &incasts[0], &incasts[len(incasts)/2]
	w.add("Incast", "median %s%s; lowest %s, into %s", w.style.Rate(median.Total),
		w.ofPort(median.Total, median.PortRate), w.style.Rate(lowest.Total), w.host(lowest.Receiver))

	unfair := slices.MinFunc(incasts, func(a, b Incast) int { return cmp.Compare(a.Fairness, b.Fairness) })
	rates := Rates(unfair.Flows)
	w.add("Shares", "least fair into %s: %s to %s of the total for each of %s (index %.2f)", w.host(unfair.Receiver),
		Percent(slices.Min(rates)/unfair.Total), Percent(slices.Max(rates)/unfair.Total),
		units.Count(len(rates), "sender"), unfair.Fairness)
	if shares := SharesByDistance(incasts, SlurmDistance(w.run)); len(shares) > 1 {
		var words []string
		for _, share := range shares {
			words = append(words, Percent(share.OfFair)+" "+Across(share.Switches))
		}
		w.add("By distance", "of an equal share, %s", strings.Join(words, ", "))
	}
	resent := slices.MaxFunc(incasts, func(a, b Incast) int { return cmp.Compare(a.Resent, b.Resent) }).Resent
	losses := cmp.Or(CounterList(Counters(incasts...)), "no counter of loss or pauses rose")
	if resent > 0 {
		losses = fmt.Sprintf("up to %s of the packets sent again; %s", Percent(resent), losses)
	}
	w.add("Loss", "%s", losses)
	return err
}

// Across words a Distance.
func Across(switches int) string {
	switch switches {
	case results.Unknown:
		return "at an unknown distance"
	case 1:
		return "on the same switch"
	}
	return fmt.Sprintf("across %d switches", switches)
}

// CounterList prints what Counters returned.
func CounterList(rises map[string]uint64) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(rises)) {
		words = append(words, fmt.Sprintf("%s +%d", name, rises[name]))
	}
	return strings.Join(words, ", ")
}

func (w *writer) rails() error {
	r, err := Together(w.run, w.sweep)
	if err != nil || len(r.Hosts) == 0 {
		return err
	}
	usual := r.Usual()
	worst := slices.MinFunc(r.Hosts, func(a, b RailHost) int { return cmp.Compare(a.Together, b.Together) })
	w.add("All rails", "%s at once carry %s a host, %s of their sum alone; lowest %s, %s",
		units.Count(len(r.Sweeps), "rail"), w.style.Rate(usual.Together), Percent(usual.Kept()),
		w.host(worst.Rank), w.style.Rate(worst.Together))
	return nil
}

func (w *writer) latency() error {
	l, err := UnderLoad(w.run, w.sweep)
	if err != nil {
		return err
	}
	if len(l.Probes) > 0 {
		w.add("Under load", "mean %s, alone %s (%s); 99th percentile %s, alone %s (%s)",
			units.BriefTime(l.Loaded.Mean()), units.BriefTime(l.Alone.Mean()), Times(l.MeanFactor()),
			units.BriefTime(l.Loaded.Tail()), units.BriefTime(l.Alone.Tail()), Times(l.TailFactor()))
	}
	if l.Load > 0 {
		w.add("Load", "%s in all", w.style.Rate(l.Load))
	}
	if l.Missing > 0 {
		w.add("No time", "%d of %s, under load", l.Missing, units.Count(l.Missing+len(l.Probes), "probe"))
	}
	return nil
}

func (w *writer) tails() error {
	t, err := TailsOf(w.run, w.sweep, nil)
	if err != nil || t.All.Count() == 0 {
		return err
	}
	var words []string
	for _, p := range Percentiles {
		if p.Resolves(t.All.Count()) {
			words = append(words, p.Name+" "+units.BriefTime(t.All.Quantile(p.Share)))
		}
	}
	w.add("Tails", "%s, of %s", cmp.Or(strings.Join(words, ", "), "none"),
		units.Count(int(t.All.Count()), "round trip"))
	if p := Percentiles[P99]; p.Resolves(t.Worst.Tail.Count()) {
		w.add("Worst tail", "%s, %s %s", w.link(&t.Worst), p.Name, units.BriefTime(t.Worst.Quantile(p.Share)))
	}
	return nil
}

func (w *writer) streams() error {
	fills, err := Fills(w.run, w.sweep)
	if len(fills) == 0 {
		return err
	}
	slices.SortStableFunc(fills, func(a, b Fill) int { return cmp.Compare(a.Mean, b.Mean) })
	median := fills[len(fills)/2]
	w.add("Streams", "%d together carry %s from the median rank%s",
		w.run.Sweeps[w.sweep].Streams, w.style.Rate(median.Mean), w.ofPort(median.Mean, median.PortRate))
	return nil
}
