package units

import (
	"math"
	"strconv"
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

// TimesFrom is the least ratio that is put as "times". In per cent, half the bandwidth would read as "100% slower".
const TimesFrom = 1.5

// Factor prints a ratio of 1 or more, as in "15%" or "4.0 times".
func Factor(ratio float64) string {
	switch {
	case math.Round(100*ratio) < 100*TimesFrom:
		return strconv.FormatFloat(math.Round(100*(ratio-1)), 'f', 0, 64) + "%"
	case ratio < 9.95:
		return strconv.FormatFloat(ratio, 'f', 1, 64) + " times"
	}
	return strconv.FormatFloat(ratio, 'f', 0, 64) + " times"
}
