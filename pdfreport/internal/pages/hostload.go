package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"linktest/internal/facts/counter"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// noticeableLoad is the share of a host's CPU time from which other work is worth showing.
const noticeableLoad = 0.05

// eachSample visits the host samples with their host and the start of the period that they cover.
func (r *Report) eachSample(visit func(host int32, since float64, s *results.HostSample)) {
	previous := make([]float64, len(r.Layout.Hosts))
	for i := range r.Run.Samples {
		if s := &r.Run.Samples[i]; s.Rank >= 0 && s.Rank < len(r.Run.Ranks) {
			host := r.Layout.HostOf[s.Rank]
			visit(host, previous[host], s)
			previous[host] = s.At
		}
	}
}

// share returns a share of time, or 0 if it is unknown.
func share(value float64) float64 {
	if value > 0 {
		return min(value, 1)
	}
	return 0
}

// hostLoad draws what else the hosts did during the run.
func (b *book) hostLoad(c clock) {
	const height = 115
	if len(b.Run.Samples) == 0 {
		return
	}
	worst := []strip{newStrip("CPU load", ""), newStrip("CPU steal", ""), newStrip("memory stalls", "")}
	peaks := make([]float64, len(b.Layout.Hosts))
	b.eachSample(func(host int32, since float64, s *results.HostSample) {
		for i, value := range []float64{s.Load, s.Steal, s.MemoryPressure} {
			if value >= 0 {
				worst[i].raise(c, since, s.At, share(value))
			}
		}
		peaks[host] = max(peaks[host], share(s.Load+share(s.Steal)))
	})
	curves := make([][]chart.Sample, len(worst))
	var keys []chart.Key
	for i, line := range worst {
		for slot, value := range line.values {
			if value != survey.Empty {
				curves[i] = append(curves[i], chart.Sample{X: c.middle(slot), Y: float64(value)})
			}
		}
		if len(curves[i]) > 0 {
			keys = append(keys, chart.Stroke(seriesPen(i), line.name))
		}
	}
	if len(keys) == 0 {
		b.counters()
		return
	}
	b.section("Host load", "The worst host at each moment; CPU load is that of processes other than the test's. "+
		"Timings that rise with it point to a busy host, not to a link.", height)
	_, high := chart.Extent(curves...)
	plot := b.timelinePlot(height, c, chart.Axis{Scale: chart.FromZero(max(high, 0.25)), Title: "share of the time",
		Label: percentLabel})
	b.curves(plot, curves)
	b.legend(keys...)
	b.busiestHosts(c, peaks)
	b.counters()
}

func (b *book) busiestHosts(c clock, peaks []float64) {
	const listed = 8
	var hosts []int32
	for host, peak := range peaks {
		if peak >= noticeableLoad {
			hosts = append(hosts, int32(host))
		}
	}
	if len(hosts) == 0 {
		return
	}
	slices.SortStableFunc(hosts, func(i, j int32) int { return cmp.Compare(peaks[j], peaks[i]) })
	hosts = hosts[:min(len(hosts), listed)]
	var strips []strip
	for _, host := range hosts {
		strips = append(strips, newStrip(b.Names.short[host], "peak "+percent(peaks[host])))
	}
	b.eachSample(func(host int32, since float64, s *results.HostSample) {
		if i := slices.Index(hosts, host); i >= 0 && s.Load >= 0 {
			strips[i].raise(c, since, s.At, share(s.Load+share(s.Steal)))
		}
	})
	b.section("The busiest hosts", "CPU load and steal together.", stripsHeight(len(strips)))
	b.strips(c, strips, chart.Colors{Scale: chart.Scale{High: 1}, Map: b.MatrixMap, Label: percentLabel})
}

func (b *book) counters() {
	const listed = 20
	type key struct {
		host int32
		name string
	}
	type rise struct {
		by          uint64
		first, last float64
	}
	rises := map[key]rise{}
	b.eachSample(func(host int32, since float64, s *results.HostSample) {
		for name, by := range s.Counters {
			r, seen := rises[key{host, name}]
			if !seen {
				r.first = since
			}
			rises[key{host, name}] = rise{r.by + by, r.first, s.At}
		}
	})
	keys := slices.SortedFunc(maps.Keys(rises), func(a, b key) int {
		graver := cmp.Compare(counter.Find(a.name).Meaning, counter.Find(b.name).Meaning)
		return cmp.Or(graver, cmp.Compare(rises[b].by, rises[a].by), cmp.Compare(a.host, b.host),
			cmp.Compare(a.name, b.name))
	})
	t := chart.NewTable(chart.Words("Host"), chart.Words("Counter"), chart.Figures("Rose by"), chart.Figures("From"),
		chart.Figures("Until"))
	for _, k := range keys[:min(len(keys), listed)] {
		t.Add(b.Names.Hosts[k.host], k.name, fmt.Sprint(rises[k].by), elapsed(rises[k].first), elapsed(rises[k].last))
	}
	b.table("Error counters that rose", firstOf(len(t.Rows), int64(len(keys))), t)
}
