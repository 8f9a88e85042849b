package units

import (
	"math"
	"strconv"
	"strings"
)

// BulkBytes is the message size from which bandwidth says more than time.
const BulkBytes = 16 << 10

// Speed prints the time of a message: as bandwidth for a large one.
func (s Style) Speed(bytes int64, seconds float64) string {
	if bytes < BulkBytes {
		return BriefTime(seconds)
	}
	return s.Rate(float64(bytes) / seconds)
}

// Contrast words how the first of two figures that Speed printed differs from the second, given the ratio of their
// times. A percentage is of the second figure, so that the reader can work it out: 130 Gbit/s is 30% less than 186.
func Contrast(bytes int64, ratio float64) string {
	direction := " slower"
	if ratio < 1 {
		direction = " faster"
	}
	if factor := Factor(max(ratio, 1/ratio)); !strings.HasSuffix(factor, "%") {
		return factor + direction
	}
	above, below := " slower", " shorter"
	if bytes >= BulkBytes {
		ratio, above, below = 1/ratio, " more", " less"
	}
	if ratio < 1 {
		return percent(1-ratio) + below
	}
	return percent(ratio-1) + above
}

func percent(share float64) string {
	return strconv.FormatFloat(math.Round(100*share), 'f', 0, 64) + "%"
}

// TimesFrom is the least ratio that is put as "times". In per cent, half the bandwidth would read as "100% slower".
const TimesFrom = 1.5

// Factor prints a ratio of 1 or more, as in "15%" or "4.0 times".
func Factor(ratio float64) string {
	switch {
	case math.Round(100*ratio) < 100*TimesFrom:
		return percent(ratio - 1)
	case ratio < 9.95:
		return strconv.FormatFloat(ratio, 'f', 1, 64) + " times"
	}
	return strconv.FormatFloat(ratio, 'f', 0, 64) + " times"
}
