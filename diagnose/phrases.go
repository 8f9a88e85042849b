package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"linktest/internal/hostlist"
	"linktest/internal/units"
)

const (
	// maxListed items of a list appear in a sentence.
	maxListed = 6
	// maxFolded characters of a host list appear in a sentence.
	maxFolded = 200
	// bulkBytes is the message size from which people think in bandwidth.
	bulkBytes = 16 << 10
)

// slower puts the logarithm of a ratio into words.
func slower(level float64) string { return ratio(level) + " slower" }

func ratio(level float64) string {
	switch factor := math.Exp(level); {
	case factor < 1.995:
		return fmt.Sprintf("%.0f%%", 100*(factor-1))
	case factor < 9.95:
		return fmt.Sprintf("%.1f times", factor)
	default:
		return fmt.Sprintf("%.0f times", factor)
	}
}

func fold(hosts []string) string {
	sorted := hostlist.Sorted(hosts)
	if text := hostlist.Fold(sorted); len(text) <= maxFolded || len(sorted) <= maxListed {
		return text
	}
	return fmt.Sprintf("%s and %d more", hostlist.Fold(sorted[:maxListed]), len(sorted)-maxListed)
}

func list(items []string) string {
	switch n := len(items); {
	case n > maxListed:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), n-maxListed)
	case n > 1:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
	return strings.Join(items, "")
}

// speed prints the time of a message, with its bandwidth if it is a large one.
func (s *sweepChecker) speed(seconds float64) string {
	if s.sweep.MessageBytes < bulkBytes {
		return units.Time(seconds)
	}
	return units.Time(seconds) + " (" + units.Rate(s.sweep.Bandwidth(seconds)) + ")"
}

// when says at which times steps took place, with near ones joined.
func (s *sweepChecker) when(steps []int32) string {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step int32) bool { return step < 0 || int(step) >= len(s.sweep.Steps) })
	clock := func(seconds float64) string {
		if s.Run.Started.IsZero() {
			return fmt.Sprintf("%.1f s", seconds)
		}
		return s.Run.Started.Add(time.Duration(seconds * float64(time.Second))).UTC().Format(time.TimeOnly)
	}
	var spans []string
	for len(steps) > 0 {
		n := 1
		for n < len(steps) && steps[n] <= steps[n-1]+2 {
			n++
		}
		first, last := s.sweep.Steps[steps[0]], s.sweep.Steps[steps[n-1]]
		spans = append(spans, fmt.Sprintf("%s for %s", clock(first.Start), units.Time(last.Start+last.Duration-first.Start)))
		steps = steps[n:]
	}
	if len(spans) == 0 {
		return ""
	}
	if s.Run.Started.IsZero() {
		return "When, from the start: " + list(spans) + "."
	}
	return "When (UTC): " + list(spans) + "."
}
