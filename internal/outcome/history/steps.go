package history

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Values are logarithms of times, so a difference is nearly a share.
const (
	// leastStep is the smallest change that is reported. It leaves room to find one of 5% in spite of noise.
	leastStep = 0.03
	// jump is a change that the whole fabric need show only in its last run: the default threshold.
	jump = 0.14
	// leastNoise keeps a few runs that happen to agree from making any difference significant.
	leastNoise = 0.003
	// significance is in standard errors. A year of 1,000 hosts is some millions of tests.
	significance = 6
	// falseAlarms is the chance, over a whole history, that passing disturbances line up to look like a step.
	falseAlarms = 0.001

	// A level rests on leastPast to mostPast runs: the first ones, so that it does not creep with a slow drift.
	leastPast = 3
	mostPast  = 30
	// ownPast is how many runs a series needs that has no others to learn its noise from.
	ownPast = 5

	madToSigma    = 1.4826
	errorOfMedian = 1.2533 // over that of the mean
)

// windows are the numbers of runs over which a step is looked for. A smaller one takes more.
var windows = []int{3, 4, 6, 8, 12, 16, 24, 32}

// median returns the lower of the middle values, which must not be empty, and leaves them as they are.
func median(values []float64) float64 {
	var room [2 * mostPast]float64
	sorted := append(room[:0], values...)
	slices.Sort(sorted)
	return sorted[(len(sorted)-1)/2]
}

// deviation estimates the noise of a series from its neighbours' differences, which a few steps do not move.
func deviation(values []float64) float64 {
	if len(values) < 2 {
		return 0
	}
	differences := make([]float64, len(values)-1)
	for i := range differences {
		differences[i] = math.Abs(values[i+1] - values[i])
	}
	return median(differences) * madToSigma / math.Sqrt2
}

// spikes tells how often single runs stand out. Real noise has far more of them than a normal distribution.
type spikes struct {
	heights []float64 // over or under both neighbours
	runs    int
}

func (s *spikes) add(values []float64) {
	s.runs += len(values)
	for i := 1; i < len(values)-1; i++ {
		before, after := values[i]-values[i-1], values[i]-values[i+1]
		if height := min(math.Abs(before), math.Abs(after)); before*after > 0 && height > leastStep/2 {
			s.heights = append(s.heights, height)
		}
	}
}

// share returns that of the runs with a spike of this height or more. The heights must be sorted.
func (s *spikes) share(height float64) float64 {
	below, _ := slices.BinarySearch(s.heights, height)
	return float64(len(s.heights)-below) / float64(max(s.runs, 1))
}

// noise is what all series of a test show of their scatter.
type noise struct {
	sigma  float64
	spikes spikes
	alone  bool // there is one series, that of the whole fabric
}

func noiseOf(all ...[]float64) *noise {
	n := &noise{sigma: leastNoise, alone: len(all) == 1}
	var sigmas []float64
	for _, values := range all {
		n.spikes.add(values)
		if len(values) > leastPast || n.alone {
			sigmas = append(sigmas, deviation(values))
		}
	}
	slices.Sort(n.spikes.heights)
	if len(sigmas) > 0 {
		n.sigma = max(n.sigma, median(sigmas))
	}
	return n
}

// stepFinder splits one series where its level changes for good.
type stepFinder struct {
	values    []float64
	all, own  *noise
	start     int // of the current level
	level     float64
	sigma     float64
	levelRuns int
}

// findSteps returns the index at which each level begins, the first of which is 0.
func findSteps(values []float64, all *noise) []int {
	f := stepFinder{values: values, all: all, own: noiseOf(values)}
	starts := []int{0}
	past := leastPast
	if all.alone {
		past = 2
	}
	for i := past; i < len(values); i++ {
		f.fitLevel(i)
		if at, found := f.stepAt(i); found {
			starts, f.start, f.levelRuns = append(starts, at), at, 0
			i = at + past - 1
		}
	}
	return starts
}

// fitLevel takes the level from the values before an index.
func (f *stepFinder) fitLevel(end int) {
	past := f.values[f.start:min(end, f.start+mostPast)]
	if len(past) == f.levelRuns {
		return
	}
	f.level, f.levelRuns = median(past), len(past)
	distances := make([]float64, len(past))
	for i, value := range past {
		distances[i] = math.Abs(value - f.level)
	}
	// Noise that lasts for several runs shows in the distances, and not in the neighbours' differences.
	f.sigma = max(f.all.sigma, f.own.sigma, madToSigma*median(distances))
}

func (f *stepFinder) stepAt(i int) (at int, found bool) {
	if math.Abs(f.values[i]-f.level) < leastStep/2 {
		return 0, false
	}
	left := len(f.values) - i
	if f.all.alone && left < windows[0] {
		return i, f.differs(f.values[i:], jump)
	}
	least := leastStep
	if f.all.alone && f.levelRuns < ownPast {
		least = jump
	}
	for _, runs := range windows {
		if runs <= left && f.differs(f.values[i:i+runs], least) {
			return f.locate(i, runs), true
		}
	}
	return 0, false
}

// differs reports whether a window lies off the level by at least so much, and by more than noise and spikes explain.
func (f *stepFinder) differs(window []float64, least float64) bool {
	runs := float64(len(window))
	needed := max(least, significance*errorOfMedian*f.sigma*math.Sqrt(1/runs+1/float64(f.levelRuns)))
	off := 0
	for _, value := range window {
		if math.Abs(value-f.level) >= needed {
			off++
		}
	}
	shift := 0.0
	if 2*off >= len(window) { // this spares most windows the sorting
		shift = median(window) - f.level
	}
	if math.Abs(shift) < needed {
		return false
	}
	distances := make([]float64, len(window))
	for i, value := range window {
		distances[i] = (value - f.level) * math.Copysign(1, shift)
	}
	slices.Sort(distances)
	// All but a few must be well off the level. How often would spikes put so many that far?
	stragglers := (len(window) - 1) / 4
	height := distances[stragglers]
	share := max(f.all.spikes.share(height), f.own.spikes.share(height))
	if height < math.Abs(shift)/2 || share == 0 {
		return height >= math.Abs(shift)/2
	}
	chance := distuv.Binomial{N: runs, P: 1 - share}.CDF(float64(stragglers))
	return chance*float64(f.all.spikes.runs) < falseAlarms
}

// locate returns the index that best divides the old level from that of a window.
func (f *stepFinder) locate(i, runs int) int {
	next := median(f.values[i : i+runs])
	best, gain, most := i, 0.0, math.Inf(-1)
	for at := i + runs - 1; at > max(f.start, i-runs); at-- {
		gain += math.Abs(f.values[at]-f.level) - math.Abs(f.values[at]-next)
		if gain > most {
			best, most = at, gain
		}
	}
	return best
}
