package chart

import "math"

// Scale maps values to the range from 0 to 1. Low is less than High, and positive if Log is set.
type Scale struct {
	Low, High float64
	Log       bool
}

// Span returns a scale over positive values, logarithmic if they differ by nearly an order of magnitude.
func Span(low, high float64) Scale { return Scale{low, high, high > 8*low} }

// FromZero returns a linear scale with a little room above high.
func FromZero(high float64) Scale {
	if !(high > 0) {
		high = 1
	}
	return Scale{High: high * 1.08}
}

// Around returns a scale with a little room on both sides of positive values:
// logarithmic if they are far apart, else from zero, which does not magnify noise.
func Around(low, high float64) Scale {
	if !(low > 0 && high > 8*low) {
		return FromZero(high)
	}
	room := math.Pow(high/low, 0.05)
	return Scale{low / room, high * room, true}
}

// At returns where a value lies; one outside the scale lies at its end.
func (s Scale) At(value float64) float64 {
	switch {
	case !(value > s.Low):
		return 0
	case value >= s.High:
		return 1
	case s.Log:
		return math.Log(value/s.Low) / math.Log(s.High/s.Low)
	}
	return (value - s.Low) / (s.High - s.Low)
}

// Value is the inverse of At.
func (s Scale) Value(t float64) float64 {
	if s.Log {
		return s.Low * math.Pow(s.High/s.Low, t)
	}
	return s.Low + t*(s.High-s.Low)
}

// Ticks returns round values within the scale, at most limit of them.
func (s Scale) Ticks(limit int) []float64 {
	if s.Log && s.High >= 5*s.Low {
		ticks := s.decades(1, 1, 2, 5)
		if len(ticks) <= 3 && limit >= 8 {
			ticks = s.decades(1, 1, 1.5, 2, 3, 5, 7)
		}
		for stride := 1.0; len(ticks) > limit; stride++ {
			ticks = s.decades(stride, 1)
		}
		return ticks
	}
	rough := (s.High - s.Low) / float64(max(limit-1, 1))
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if factor*step >= rough {
			step *= factor
			break
		}
	}
	return s.Multiples(step)
}

// Multiples returns the multiples of a step that lie within the scale.
func (s Scale) Multiples(step float64) []float64 {
	const slack = 1e-9
	var ticks []float64
	first := math.Ceil(s.Low/step-slack) + 0 // adding 0 turns -0 into 0
	for i := range int(min(s.High/step+slack-first+1, 1000)) {
		ticks = append(ticks, (first+float64(i))*step)
	}
	return ticks
}

func (s Scale) decades(stride float64, factors ...float64) []float64 {
	var ticks []float64
	for power := math.Floor(math.Log10(s.Low)/stride) * stride; power <= min(math.Log10(s.High), 300); power += stride {
		for _, factor := range factors {
			if v := factor * math.Pow(10, power); v >= s.Low && v <= s.High {
				ticks = append(ticks, v)
			}
		}
	}
	return ticks
}
