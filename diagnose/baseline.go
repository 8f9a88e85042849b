package diagnose

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/diagnose/internal/locate"
	"linktest/internal/units"
	"linktest/results"
)

// baseline is an earlier run, lined up with this one by host name.
type baseline struct {
	sides  [2]side // this run, and the baseline
	sweeps []int   // by sweep of this run: the like one of the baseline, or -1
}

// side is one of the two runs.
type side struct {
	*locate.Site
	common []int32 // the hosts that both have
	slot   []int32 // by host: its index into common, or -1
}

func (c *checker) matchBaseline(run *results.Run) (*baseline, error) {
	b := &baseline{sides: [2]side{{Site: c.Site}, {Site: locate.NewSite(run)}}}
	now, before := &b.sides[0], &b.sides[1]
	now.slot, before.slot = slices.Repeat([]int32{-1}, len(now.Hosts)), slices.Repeat([]int32{-1}, len(before.Hosts))
	byName := map[string]int32{}
	for h, host := range before.Hosts {
		byName[fabric.ShortName(host.Name)], byName[host.Name] = int32(h), int32(h)
	}
	for h, host := range now.Hosts {
		old, found := byName[host.Name]
		if !found {
			old, found = byName[fabric.ShortName(host.Name)]
		}
		if found && before.slot[old] < 0 {
			now.slot[h], before.slot[old] = int32(len(now.common)), int32(len(now.common))
			now.common, before.common = append(now.common, int32(h)), append(before.common, old)
		}
	}
	if len(now.common) == 0 {
		return nil, errors.New("the baseline has none of the run's hosts")
	}
	for _, s := range c.Run.Sweeps {
		b.sweeps = append(b.sweeps, slices.IndexFunc(run.Sweeps, func(t results.Sweep) bool {
			return s.Mode == t.Mode && s.Kernel == t.Kernel && s.MessageBytes == t.MessageBytes && s.Rail == t.Rail && s.Hosts == t.Hosts
		}))
	}
	if len(b.sweeps) > 0 && slices.Max(b.sweeps) < 0 {
		s := &c.Run.Sweeps[0]
		return nil, fmt.Errorf("the baseline has no sweep like the run's (%s, %s, %s)", s.Mode, s.Kernel, units.Size(s.MessageBytes))
	}
	return b, nil
}

// hostTime is the geometric mean of the times from one host to another.
type hostTime struct {
	to      int32 // index into side.common
	seconds float64
}

// row returns the times from a host to those it was measured with, in their order.
func (s *side) row(sweep, from int) ([]hostTime, error) {
	var times []hostTime
	var cells []results.Cell
	for _, rank := range s.Hosts[s.common[from]].Ranks {
		var err error
		if cells, err = s.Run.Row(cells, sweep, rank); err != nil {
			return nil, err
		}
		times = slices.Grow(times, len(cells))
		for i := range cells {
			if c := &cells[i]; c.Status == results.OK && c.Mean > 0 && s.slot[s.HostOf[c.To]] >= 0 {
				times = append(times, hostTime{to: s.slot[s.HostOf[c.To]], seconds: c.Mean})
			}
		}
	}
	slices.SortFunc(times, func(p, q hostTime) int { return int(p.to - q.to) })
	merged := times[:0]
	for len(times) > 0 {
		t, n := times[0], 1
		for n < len(times) && times[n].to == t.to {
			n++
		}
		if n > 1 {
			sum := 0.0
			for _, other := range times[:n] {
				sum += math.Log(other.seconds)
			}
			t.seconds = math.Exp(sum / float64(n))
		}
		merged, times = append(merged, t), times[n:]
	}
	return merged, nil
}

// ratios calls use with the time now over the time before, for each host that both runs measured from one.
func (b *baseline) ratios(sweep, from int, use func(to int32, ratio float64)) error {
	now, errNow := b.sides[0].row(sweep, from)
	before, errBefore := b.sides[1].row(b.sweeps[sweep], from)
	for _, t := range now {
		for len(before) > 0 && before[0].to < t.to {
			before = before[1:]
		}
		if len(before) > 0 && before[0].to == t.to {
			use(t.to, t.seconds/before[0].seconds)
		}
	}
	return errors.Join(errNow, errBefore)
}

// change presents the ratios, or with power -1 their inverses, as a run with one rank a host, so
// that what changed is found in the same way as what is slow.
func (b *baseline) change(sweep int, power float64) *results.Run {
	now := &b.sides[0]
	own := now.Run.Sweeps[sweep]
	run := &results.Run{Settings: results.Settings{Serial: true}, Sweeps: []results.Sweep{{Mode: own.Mode, Kernel: own.Kernel, Rail: own.Rail}}}
	for _, h := range now.common {
		run.Ranks = append(run.Ranks, results.Rank{Host: now.Hosts[h].Name, Node: now.Hosts[h].Node})
	}
	run.Cells = func(dst []results.Cell, _, from int) ([]results.Cell, error) {
		err := b.ratios(sweep, from, func(to int32, ratio float64) {
			dst = append(dst, results.Cell{To: to, Status: results.OK, Samples: results.Unknown, Mean: math.Pow(ratio, power)})
		})
		return dst, err
	}
	return run
}

// compare reports what got worse and what got better since the baseline.
func (s *sweepChecker) compare(b *baseline) error {
	if b == nil || b.sweeps[s.a.Sweep] < 0 {
		return nil
	}
	found := len(s.result.Findings)
	for _, power := range []float64{1, -1} {
		a, err := locate.Analyze(locate.Input{Site: locate.NewSite(b.change(s.a.Sweep, power)), Map: s.topology, Router: s.router,
			Threshold: math.Expm1(s.a.Least), Flat: true})
		if err != nil {
			return err
		}
		if a.Measured == 0 && s.a.Compared > 0 {
			s.doubts = append(s.doubts, "The baseline measured none of the run's pairs of hosts, so nothing could be compared with it.")
			break
		}
		s.judged = s.judged || a.Measured > 0
		s.reportChanges(b, a, power > 0)
	}
	// The report draws the first sweep that changed, or else the first.
	if old := s.result.Comparison; old == nil || len(s.result.Findings) > found && !s.changed {
		s.result.Comparison = b.comparison(s.a.Sweep)
	}
	s.changed = s.changed || len(s.result.Findings) > found
	return nil
}

func (b *baseline) comparison(sweep int) *Comparison {
	c := &Comparison{Sweep: sweep, BaselineSweep: b.sweeps[sweep], Started: b.sides[1].Run.Started}
	for _, h := range b.sides[0].common {
		c.Hosts = append(c.Hosts, b.sides[0].Hosts[h].Name)
	}
	c.Row = func(dst []float64, from int) ([]float64, error) {
		start := len(dst)
		for range c.Hosts {
			dst = append(dst, math.NaN())
		}
		return dst, b.ratios(sweep, from, func(to int32, ratio float64) { dst[start+int(to)] = ratio })
	}
	return c
}

// reportChanges words the suspects and tiers of a run of ratios.
func (s *sweepChecker) reportChanges(b *baseline, a *locate.Analysis, worse bool) {
	severity, direction, remedy := Note, " faster", "None is needed."
	if worse {
		severity, direction, remedy = Fault, " slower", "Look at what was changed since the baseline: firmware, drivers, routing, cabling."
	}
	direction += " than in the baseline"
	// The words for the suspects come from a checker whose hosts are those of the ratios.
	names := &sweepChecker{a: a, sweep: s.sweep, checker: &checker{Site: a.Site, topology: s.topology, router: s.router,
		doubted: make([]bool, len(a.Hosts))}}
	now := &b.sides[0]
	for _, t := range a.Tiers {
		if level := math.Log(t.Normal); level > t.Bar && (!worse || !s.loadDiffers(b)) {
			s.add(Finding{Kind: KindRegression, Severity: severity, Sweep: s.a.Sweep, Remedy: remedy,
				Summary:  "All pairs" + where(t, a.Tiers) + " are " + ratio(level) + direction,
				Evidence: []string{fmt.Sprintf("That is the median of %s of %s.", units.Count(t.Cells, "cell"), units.Size(s.sweep.MessageBytes))}})
		}
	}
	for _, x := range a.Suspects {
		// Falling behind others that got faster is no regression, and chance is no change.
		if math.Log(x.Through) < s.a.Least || x.Status < locate.Clear && !s.wasConfirmed(b, x, worse) {
			continue
		}
		named, subject := names.culprit(x, Note)
		f := Finding{Kind: KindRegression, Severity: severity, Sweep: s.a.Sweep, Remedy: remedy, Switches: named.Switches, Ports: named.Ports,
			Alternatives: named.Alternatives, Summary: subject + " is " + ratio(math.Log(x.Through)) + direction,
			Evidence: []string{fmt.Sprintf("%d of %s through it are%s; those that avoid it changed by %+.0f%%.",
				x.Slow, units.Count(x.Cells, "examined cell"), direction, 100*(x.Normal-1))}}
		var hosts []int32
		for _, rank := range named.Ranks {
			hosts = append(hosts, now.common[rank])
		}
		if worse && (len(named.Hosts) > 0 && s.excused[hosts[0]] || len(named.Hosts) == 0 && s.congested()) {
			f.Severity, f.Alternatives = Warning, append(f.Alternatives, "load on the host or the fabric during this run")
		}
		if len(named.Hosts) > 0 {
			s.name(&f, hosts...)
		} else {
			for _, h := range hosts {
				f.Ranks = append(f.Ranks, s.Hosts[h].Ranks...)
			}
		}
		s.add(f)
	}
}

// wasConfirmed says whether the slower of the two runs bore out, by its retests, a pair that changed.
func (s *sweepChecker) wasConfirmed(b *baseline, x *locate.Suspect, worse bool) bool {
	if x.Shape != locate.APair {
		return false
	}
	if worse {
		hosts := []int32{b.sides[0].common[x.Ends[0]], b.sides[0].common[x.Ends[1]]}
		return slices.ContainsFunc(s.a.Suspects, func(y *locate.Suspect) bool {
			return y.Status == locate.Confirmed && slices.Equal(s.hostsOf(y.Ends), hosts)
		})
	}
	slow, still := &b.sides[1], 0
	for _, t := range slow.Run.Sweeps[b.sweeps[s.a.Sweep]].Retests {
		if t.Purpose == results.OneWay || !locate.IsCell(&t, len(slow.HostOf)) {
			continue
		}
		p, q := slow.slot[slow.HostOf[t.From]], slow.slot[slow.HostOf[t.Cell.To]]
		if slices.Contains(x.Ends, p) && slices.Contains(x.Ends, q) && p != q && t.Cell.Mean > t.First*math.Exp(-x.Level/2) {
			still++
		}
	}
	return still >= 2
}

// loadDiffers says whether this run put more load on the fabric than the baseline did, and records the doubt.
func (s *sweepChecker) loadDiffers(b *baseline) bool {
	now, before := &b.sides[0], &b.sides[1]
	differs := !now.Run.Settings.Serial && (before.Run.Settings.Serial || len(now.HostOf)*len(before.Hosts) > len(before.HostOf)*len(now.Hosts))
	if differs {
		s.doubts = append(s.doubts, "All pairs are slower than in the baseline, but it had fewer of them running at once.")
	}
	return differs
}

func (s *sweepChecker) congested() bool {
	return slices.ContainsFunc(s.a.Suspects, func(x *locate.Suspect) bool {
		return x.Status == locate.Cleared && (x.Shape != locate.AScatter || x.Background > 0.02)
	})
}
