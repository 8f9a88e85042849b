package changepoint

import (
	"math"
	"slices"

	"linktest/internal/base/stats"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// leastSigma keeps a few values that happen to agree from making any difference significant.
	leastSigma = 0.003
	// A deviation that rests on n values is taken as 1 + sigmaDoubt/√n times as large, which it seldom exceeds.
	sigmaDoubt = 4
	// One spike of any height is assumed in so many values more than were seen.
	priorValues = 100
	// A spike stands out from the median of itself and so many values on each side. It may thus be two values long.
	spikeReach = 2
	// leastPeers are the series whose median tells what is usual when one of them changes.
	leastPeers = 3

	madToSigma    = 1.4826
	errorOfMedian = 1.2533 // over that of the mean
)

// Noise is how some series of one kind scatter where they do not change.
type Noise struct {
	sigma  float64 // from one value to the next
	wander float64 // the deviation of what lasts for many values
	spikes spikes
	series int
}

// NoiseOf learns the noise of some series.
func NoiseOf(all ...[]float64) *Noise {
	n := &Noise{sigma: leastSigma, series: len(all)}
	var sigmas, spreads []float64
	for _, values := range all {
		n.spikes.add(values)
		if len(values) <= leastWindow {
			continue
		}
		sigmas = append(sigmas, deviation(values))
		piece := len(values)
		if len(all) < leastPeers { // its own stretches stand in for peers
			piece = mostPast
		}
		for some := range slices.Chunk(values, piece) {
			spreads = append(spreads, spread(some))
		}
	}
	slices.Sort(n.spikes.heights)
	if len(sigmas) > 0 {
		n.sigma = max(n.sigma, Median(sigmas)*(1+sigmaDoubt/math.Sqrt(float64(n.spikes.values))))
	}
	if len(spreads) >= leastPeers {
		n.wander = wanderOf(Median(spreads), Median(sigmas))
	}
	return n
}

// wanderOf returns the part of a spread that the noise between neighbours does not explain.
func wanderOf(spread, sigma float64) float64 {
	return math.Sqrt(max(spread*spread-sigma*sigma, 0))
}

// Median is stats.Median for values that must keep their order.
func Median(values []float64) float64 {
	var room [longestWindow]float64
	return stats.Median(append(room[:0], values...))
}

// spread estimates the deviation of values from their median.
func spread(values []float64) float64 {
	middle, distances := Median(values), make([]float64, len(values))
	for i, value := range values {
		distances[i] = math.Abs(value - middle)
	}
	return Median(distances) * madToSigma
}

// deviation estimates the noise from neighbouring values: a few steps do not move their first differences,
// nor a drift their second.
func deviation(values []float64) float64 {
	var first, second []float64
	for i := 2; i < len(values); i++ {
		first = append(first, math.Abs(values[i]-values[i-1])/math.Sqrt2)
		second = append(second, math.Abs(values[i]-2*values[i-1]+values[i-2])/math.Sqrt(6))
	}
	if len(first) == 0 {
		return 0
	}
	return min(Median(first), Median(second)) * madToSigma
}

// spikes tells how often values stand out from their neighbours.
type spikes struct {
	heights []float64 // sorted; below 0 for a dip
	values  int
}

func (s *spikes) add(values []float64) {
	s.values += len(values)
	for i := spikeReach; i < len(values)-spikeReach; i++ {
		if height := values[i] - Median(values[i-spikeReach:i+spikeReach+1]); math.Abs(height) > leastSigma {
			s.heights = append(s.heights, height)
		}
	}
}

// beyond counts the spikes that are as high as a height, or the dips as deep as one below 0.
func (s *spikes) beyond(height float64) float64 {
	below, _ := slices.BinarySearch(s.heights, height)
	if height < 0 {
		return float64(below)
	}
	return float64(len(s.heights) - below)
}

// scatter is the noise of one series, which may be worse than that of its kind.
type scatter struct {
	*Noise
	own      spikes
	ownSigma float64
}

func (n *Noise) of(values []float64) *scatter {
	s := &scatter{Noise: n, ownSigma: deviation(values)}
	s.own.add(values)
	slices.Sort(s.own.heights)
	return s
}

// level is the median of some values.
type level struct {
	value float64
	sigma float64 // of one value
	err   float64 // the standard error of the median
}

func (s *scatter) levelOf(values []float64) level {
	whole := spread(values)
	sigma := max(s.sigma, s.ownSigma, whole, math.Hypot(s.ownSigma, s.wander))
	sampling := errorOfMedian * sigma / math.Sqrt(float64(len(values)))
	wander := max(s.wander, wanderOf(whole, max(s.sigma, s.ownSigma)))
	return level{value: Median(values), sigma: sigma, err: math.Hypot(sampling, wander)}
}

// chance returns how likely noise puts a window as far from a level: above it if sign is 1, and below if it is -1.
func (s *scatter) chance(window []float64, from level, sign float64) float64 {
	// The level may be off by so many standard errors, for all values of the window at once.
	const levelErrors = 2.5
	surprise, likeliest := 0.0, 0.0
	for _, value := range window {
		height := sign*(value-from.value) - levelErrors*from.err
		p := distuv.UnitNormal.Survival(height / from.sigma)
		if height > 0 {
			p += max((s.spikes.beyond(sign*height)+1)/float64(s.spikes.values+priorValues),
				s.own.beyond(sign*height)/float64(s.own.values+priorValues))
		}
		surprise, likeliest = surprise-math.Log(min(p, 1)), max(likeliest, p)
	}
	// The first suits values that are all off by the same. Fisher's method suits those that differ, as in a drift.
	n := float64(len(window))
	return min(math.Pow(likeliest, n), distuv.Gamma{Alpha: n, Beta: 1}.Survival(surprise))
}
