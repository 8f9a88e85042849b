package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/hostlist"
	"linktest/internal/base/units"
)

const (
	// maxListed items of a list appear in a sentence.
	maxListed = 6
	// maxFolded characters of a host list appear in a sentence.
	maxFolded = 200
)

// slower puts a ratio of times into words.
func slower(factor float64) string { return units.Factor(factor) + " slower" }

// lessThan words how far a bandwidth falls short of the one beside it.
func lessThan(own, other float64) string { return units.Contrast(units.BulkBytes, other/own) }

// roundUp returns the next factor that slower prints as it is.
func roundUp(factor float64) float64 {
	switch {
	case factor < units.TimesFrom:
		return math.Ceil(100*factor) / 100
	case factor < 10:
		return math.Ceil(10*factor) / 10
	default:
		return math.Ceil(factor)
	}
}

func fold(hosts []string) string {
	sorted := hostlist.Sorted(hosts)
	text := hostlist.Fold(sorted)
	if len(text) <= maxFolded || len(sorted) <= maxListed {
		return text
	}
	return fmt.Sprintf("%s and %d more", hostlist.Fold(sorted[:maxListed]), len(sorted)-maxListed)
}

// joinSorted makes the names part of an ID.
func joinSorted(names []string) string { return strings.Join(sortedSet(names), ",") }

func list(items []string) string {
	n := len(items)
	switch {
	case n > maxListed:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), n-maxListed)
	case n > 1:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
	return strings.Join(items, "")
}

const utc = " UTC"

// clock words the moment so many seconds after the start of the run.
func (c *checker) clock(seconds float64) string {
	if c.Run.Started.IsZero() {
		return fmt.Sprintf("%.1f s", seconds)
	}
	return c.Run.Started.Add(time.Duration(seconds*float64(time.Second))).UTC().Format(time.TimeOnly) + utc
}

// when says at which times steps took place, with near ones joined. It returns no sentence if the steps are not known.
func (s *sweepChecker) when(steps []int32) []string {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step int32) bool {
		return step < 0 || int(step) >= len(s.sweep.Steps)
	})
	var spans []string
	for _, episode := range model.Episodes(steps) {
		first, last := s.sweep.Steps[episode[0]], s.sweep.Steps[episode[1]]
		spans = append(spans, fmt.Sprintf("%s for %s", strings.TrimSuffix(s.clock(first.Start), utc),
			units.Time(last.Start+last.Duration-first.Start)))
	}
	switch {
	case len(spans) == 0:
		return nil
	case s.Run.Started.IsZero():
		return []string{"When, from the start: " + list(spans) + "."}
	}
	return []string{"When (UTC): " + list(spans) + "."}
}

func threeDigits(value float64) string { return units.Digits(value, 3) }

func percent(share float64) string { return units.Digits(100*share, 2) + "%" }

func duration(seconds float64) string { return units.BriefTime(seconds) }

func (c *checker) bandwidth(bytesPerSecond float64) string {
	return units.Style(c.units).Rate(bytesPerSecond)
}

// speedAt prints the time of a message: as bandwidth for a large one.
func (c *checker) speedAt(bytes int64, seconds float64) string {
	if bytes < model.BulkBytes {
		return duration(seconds)
	}
	return c.bandwidth(float64(bytes) / seconds)
}

func (s *sweepChecker) speed(seconds float64) string { return s.speedAt(s.sweep.MessageBytes, seconds) }

// against words a time beside that of others, as in "52 Mbit/s, other nodes 200 Mbit/s (3.8 times slower)".
func (c *checker) against(bytes int64, measured, expected float64, others string) string {
	return fmt.Sprintf("%s, %s %s (%s)",
		c.speedAt(bytes, measured), others, c.speedAt(bytes, expected), units.Contrast(bytes, measured/expected))
}
