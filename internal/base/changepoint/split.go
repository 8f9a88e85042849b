package changepoint

import (
	"math"
	"slices"
)

const (
	// LeastChange is the smallest that is found. It leaves room to find one of 5% in spite of noise.
	LeastChange = 0.03
	// LeastValues show a small change: a window, and as many before it.
	LeastValues = 2 * leastWindow

	leastWindow   = 3
	longestWindow = 32
	// A level rests on leastPast to mostPast values: the first ones, so that it does not creep with a slow drift.
	leastPast = 2
	mostPast  = 30
	// A last value that is so many deviations off its level is not of that level.
	farOff = 6
)

// windows are the numbers of values over which a change is looked for. A smaller one takes more.
var windows = []int{leastWindow, 4, 5, 6, 8, 12, 16, 24, longestWindow}

// Segment is the values from First up to End, between two changes.
type Segment struct {
	First, End int
	Drift      bool // it begins with a ramp; else with a step
	Tentative  bool // it ends the series, far off the segment before, and is too short to tell from a spike

	Initial float64 // the level of its first values
	Level   float64 // of its last values
	Error   float64 // the standard error of either
}

// Split divides a series, of those that the noise was learnt from, at its changes.
// FalseAlarms is how many changes noise alone may cause in all those series together.
func (n *Noise) Split(values []float64, falseAlarms float64) []Segment {
	if len(values) == 0 {
		return nil
	}
	s := splitter{scatter: n.of(values), values: values, falseAlarms: falseAlarms, segments: []Segment{{}}}
	for end := leastPast + leastWindow; end <= len(values); end++ {
		s.tryWindows(end)
	}
	s.close(len(values))
	s.splitOffLast()
	return s.segments
}

type splitter struct {
	*scatter
	values      []float64
	falseAlarms float64
	segments    []Segment // the last is open

	settled int     // where the level of the open segment begins, which is after its ramp
	found   int     // the end of the window that opened it
	levels  []level // of its first 1, 2, 3... settled values
}

// tryWindows starts a segment if a window that ends at an index is a change.
func (s *splitter) tryWindows(end int) {
	for _, length := range windows {
		first := end - length
		if first < max(s.settled+leastPast, s.found) {
			return
		}
		past := s.values[s.settled:min(first, s.settled+mostPast)]
		for len(s.levels) < len(past) {
			s.levels = append(s.levels, s.levelOf(past[:len(s.levels)+1]))
		}
		before := s.levels[len(past)-1]
		if !s.isChange(s.values[first:end], past, before) {
			continue
		}
		earliest := max(s.settled+1, s.found, first-2*mostPast)
		at, drift := onset(s.values[earliest:end], before)
		s.close(earliest + at)
		s.segments = append(s.segments, Segment{First: earliest + at, Drift: drift})
		s.settled, s.found, s.levels = earliest+at, end, nil
		if drift {
			s.settled = max(s.settled, end-leastPast)
		}
		return
	}
}

func (s *splitter) isChange(window, past []float64, before level) bool {
	last := window[len(window)-1] - before.value
	sign := math.Copysign(1, last)
	if math.Abs(last) < LeastChange/2 || sign*(window[0]-before.value) < LeastChange/2 {
		return false
	}
	if sign*(Median(window)-before.value) < LeastChange {
		return false
	}
	if s.chance(window, before, sign)*float64(s.spikes.values) >= s.falseAlarms {
		return false
	}
	if len(s.segments) > 1 || len(past) > LeastValues {
		return true
	}
	// A series may begin with spikes.
	after := level{value: Median(window), sigma: max(s.sigma, s.ownSigma)}
	return s.chance(past, after, -sign)*float64(s.series) < s.falseAlarms
}

// close ends the open segment.
func (s *splitter) close(end int) {
	open := &s.segments[len(s.segments)-1]
	values := s.values[open.First:end]
	rests := min(len(values), mostPast)
	last := s.levelOf(values[len(values)-rests:])
	open.End, open.Initial, open.Level = end, Median(values[:rests]), last.value
	open.Error = errorOfMedian * max(s.sigma, s.ownSigma) / math.Sqrt(float64(rests))
	if open.Drift && len(values) < mostPast {
		open.Level = endOfRamp(values)
	}
}

// endOfRamp returns the last value if those before it lead up to it, and else the median of the last few.
func endOfRamp(values []float64) float64 {
	last := values[max(len(values)-leastWindow, 0):]
	falls := slices.IsSortedFunc(last, func(a, b float64) int { return int(math.Copysign(1, b-a)) })
	if falls || slices.IsSorted(last) {
		return last[len(last)-1]
	}
	return Median(last)
}

// splitOffLast makes a tentative segment of the last values, if they are far off.
func (s *splitter) splitOffLast() {
	open, end := s.segments[len(s.segments)-1], len(s.values)
	far := max(LeastChange, farOff*max(s.sigma, s.ownSigma))
	sign := math.Copysign(1, s.values[end-1]-open.Level)
	first := end
	for first > max(s.found, open.First+leastPast) && sign*(s.values[first-1]-open.Level) > far {
		first--
	}
	if first < end {
		s.close(first)
		s.segments = append(s.segments, Segment{First: first, Tentative: true})
		s.close(end)
	}
}
