package history

import (
	"math"
	"slices"

	"linktest/internal/base/changepoint"
	"linktest/internal/facts/timeline"
)

const (
	// falseAlarms is how many changes noise may cause in a whole history.
	falseAlarms = 0.03
	// leastHosts tell which of them changed. Of two, each is as slow as the other.
	leastHosts = 3
	// jump is a loss that the whole fabric need show only in its last run: the default threshold, as a logarithm.
	jump = 0.14
	// Once a change is found, a level counts if it is so far from the norm, and by so many standard errors.
	leastApart  = 0.8 * changepoint.LeastChange
	leastErrors = 3
	// lastFew runs of a stretch tell how it ended.
	lastFew = 3
)

// stretch is a segment of a series, held against the best level before it.
type stretch struct {
	changepoint.Segment
	norm float64
	best int // the stretch that had that level
	mark timeline.Mark
}

// stretches marks the segments of a series. A tentative one ends a loss, and starts one only if it is so large.
func stretches(segments []changepoint.Segment, atOnce float64) (all []stretch) {
	var norm float64
	best := 0
	for i, segment := range segments {
		if i == 0 {
			norm = segment.Initial
		}
		s := stretch{Segment: segment, norm: norm, best: best, mark: timeline.Sound}
		off, apart := s.Level-norm, max(leastApart, leastErrors*math.Hypot(s.Error, segments[best].Error))
		switch {
		case i == 0:
		case off > apart && (!s.Tentative || off > atOnce || all[i-1].mark == timeline.Slower):
			s.mark = timeline.Slower
		case off < -apart && !s.Tentative:
			s.mark, norm, best = timeline.Faster, s.Level, i
		}
		all = append(all, s)
	}
	return all
}

// shift is a series that changed.
type shift struct {
	table     *table
	port      *port // nil for the whole fabric
	raw       *series
	relative  []float64 // the values that the stretches are of
	stretches []stretch
}

// shifts returns the series of a table that changed, that of the fabric first.
func (t *table) shifts(observations []*observation, falseAlarms float64) []shift {
	// A focus run has few flows, most of them a suspect's, and does not speak for the fabric.
	usual := t.fabric.where(func(at int) bool { return !observations[t.fabric.runs[at]].Focused })
	common := shift{table: t, raw: usual, relative: usual.values}
	common.stretches = stretches(changepoint.NoiseOf(usual.values).Split(usual.values, falseAlarms), jump)
	all := []shift{common}
	var relative [][]float64
	for i, s := range t.series {
		// Faults stay in, so that a drift that ends in one is dated by all of it. A past begins with a sound run.
		firstSound := slices.Index(s.faulty, false)
		raw := s.where(func(at int) bool {
			return firstSound >= 0 && at >= firstSound && t.tellsHostsApart(s.runs[at], s.faulty[at])
		})
		relative = append(relative, t.relative(raw))
		all = append(all, shift{table: t, port: &t.ports[i], raw: raw, relative: relative[i]})
	}
	noise := changepoint.NoiseOf(relative...)
	for i := range relative {
		s := &all[1+i]
		s.stretches = stretches(noise.Split(s.relative, falseAlarms), math.Inf(1))
		s.keepOwnChanges(&common)
	}
	return slices.DeleteFunc(all, func(s shift) bool {
		return !slices.ContainsFunc(s.stretches, func(st stretch) bool { return st.mark != timeline.Sound })
	})
}

func (t *table) tellsHostsApart(run int, faulty bool) bool {
	ports := len(t.byRun[run])
	if faulty {
		ports++
	}
	return ports >= leastHosts
}

// keepOwnChanges unmarks the levels of a port that are due to other hosts.
func (s *shift) keepOwnChanges(common *shift) {
	commonAt := func(st stretch) (level float64) {
		middle := s.raw.runs[(st.First+st.End)/2]
		for i, c := range common.stretches {
			if i == 0 || common.raw.runs[c.First] <= middle {
				level = c.Level
			}
		}
		return level
	}
	for i, st := range s.stretches {
		if st.mark == timeline.Sound {
			continue
		}
		before, step := s.stretches[st.best], st.Level-st.norm
		slow := st
		if st.mark == timeline.Faster {
			slow = before
		}
		// Most others changed, and it stayed as it was or followed them only part of the way.
		own := step + commonAt(st) - commonAt(before)
		othersChanged := own/step < 0.5
		// A pair is as slow as its slower host, so a port is only shown slow by partners that are faster.
		heldBack := s.lag(slow) < math.Abs(step)/2
		if othersChanged || heldBack {
			s.stretches[i].mark = timeline.Sound
		}
	}
}

// lag returns by how much the level of a stretch is slower than the fastest quarter of the ports in its last runs.
func (s *shift) lag(st stretch) float64 {
	var lags []float64
	for _, run := range s.raw.runs[max(st.First, st.End-lastFew):st.End] {
		others := s.table.byRun[run]
		lags = append(lags, st.Level+s.table.level[run]-others[(len(others)-1)/4])
	}
	return changepoint.Median(lags)
}
