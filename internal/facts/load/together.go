package load

import (
	"cmp"
	"maps"
	"slices"

	"linktest/internal/base/stats"
	"linktest/results"
)

// Exchange is what a host moved in one direction in one step, summed over its rails.
type Exchange struct {
	Partner         int  // a rank
	Sending         bool // else receiving
	Alone, Together float64
}

// Kept returns the share of what the rails carry one by one that they carry at once.
func (e Exchange) Kept() float64 { return e.Together / e.Alone }

// RailHost is a host with all its rails at once.
type RailHost struct {
	Rank      int
	Exchanges []Exchange

	// Exchange is the one with its best partner, so that a slow partner does not count against it,
	// in the direction in which that is worse. Its Alone is the best with any partner, since disturbances only take away.
	Exchange
}

// Rails is the sweeps of one mode in which all rails ran at once.
type Rails struct {
	Sweeps []int // one for each rail
	Hosts  []RailHost
}

// LeadsRails reports whether a sweep is the first of those that Together reads.
func LeadsRails(run *results.Run, sweep int) bool {
	together := railSweeps(run, sweep)
	return len(together) > 0 && together[0] == sweep
}

func railSweeps(run *results.Run, sweep int) (together []int) {
	of := &run.Sweeps[sweep]
	for i := range run.Sweeps {
		s := &run.Sweeps[i]
		if s.Pattern == results.Rails && s.Beside == results.OtherRails && s.Mode == of.Mode && s.Hosts == of.Hosts {
			together = append(together, i)
		}
	}
	return together
}

// railFlow is a flow of one pass, on whichever rail.
type railFlow struct{ from, to, pass int }

type railSum struct {
	alone, together float64
	measured        int // rates in those sums
}

// Together reads the sweeps in which the rails of a sweep's mode ran at once, and those in which each ran alone.
// It leaves out the flows that lack a rate on some rail.
func Together(run *results.Run, sweep int) (*Rails, error) {
	r := &Rails{Sweeps: railSweeps(run, sweep)}
	sums := map[railFlow]railSum{}
	for _, together := range r.Sweeps {
		alone := sibling(run, &run.Sweeps[together], results.Rails, "")
		if alone == results.Unknown {
			return r, nil
		}
		if err := cmp.Or(addRail(sums, run, alone), addRail(sums, run, together)); err != nil {
			return nil, err
		}
	}
	byRank := map[int][]Exchange{}
	for _, flow := range slices.SortedFunc(maps.Keys(sums), compareRailFlows) {
		if sum := sums[flow]; sum.measured == 2*len(r.Sweeps) && sum.alone > 0 {
			byRank[flow.from] = append(byRank[flow.from], Exchange{flow.to, true, sum.alone, sum.together})
			byRank[flow.to] = append(byRank[flow.to], Exchange{flow.from, false, sum.alone, sum.together})
		}
	}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		r.Hosts = append(r.Hosts, RailHost{Rank: rank, Exchanges: byRank[rank], Exchange: telling(byRank[rank])})
	}
	return r, nil
}

func compareRailFlows(a, b railFlow) int { return cmp.Or(a.from-b.from, a.to-b.to, a.pass-b.pass) }

func addRail(sums map[railFlow]railSum, run *results.Run, sweep int) error {
	all, err := steps(run, sweep)
	for _, f := range slices.Concat(all...) {
		if !f.OK() {
			continue
		}
		key := railFlow{f.From, int(f.To), int(f.Pass)}
		sum := sums[key]
		if run.Sweeps[sweep].Beside == results.OtherRails {
			sum.together += f.Rate
		} else {
			sum.alone += f.Rate
		}
		sum.measured++
		sums[key] = sum
	}
	return err
}

func telling(exchanges []Exchange) Exchange {
	best := map[bool]Exchange{}
	for _, e := range exchanges {
		known, ok := best[e.Sending]
		alone := max(known.Alone, e.Alone)
		if !ok || e.Together > known.Together {
			known = e
		}
		known.Alone = alone
		best[e.Sending] = known
	}
	sending, sent := best[true]
	if receiving, received := best[false]; !sent || received && receiving.Together < sending.Together {
		return receiving
	}
	return sending
}

// Usual returns what the median host moved.
func (r *Rails) Usual() Exchange {
	var alone, together []float64
	for i := range r.Hosts {
		alone, together = append(alone, r.Hosts[i].Alone), append(together, r.Hosts[i].Together)
	}
	return Exchange{Partner: results.Unknown, Alone: stats.Median(alone), Together: stats.Median(together)}
}
