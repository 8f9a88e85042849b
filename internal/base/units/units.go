// Package units reads and prints sizes, rates and times: sizes and rates in IEC units, times in SI.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Scale is a unit and its value in bytes or seconds.
type Scale struct {
	Name  string
	Value float64
}

var (
	byteScales = []Scale{{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"TiB", 1 << 40}, {"PiB", 1 << 50}}
	timeScales = []Scale{{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}}
	quantity   = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)[\s\x{a0}]*([kKmMgGtT]?)([a-zA-Z/]*)$`)
)

// ByteScale returns the largest unit in which bytes is at least 1.
func ByteScale(bytes float64) Scale { return fit(byteScales, bytes) }

// TimeScale returns the largest unit in which seconds is at least 1.
func TimeScale(seconds float64) Scale { return fit(timeScales, seconds) }

func fit(scales []Scale, value float64) Scale {
	best := scales[0]
	for _, s := range scales {
		if value >= s.Value {
			best = s
		}
	}
	return best
}

// Format prints a value in this unit with five significant digits, or "n/a" if it is not finite.
func (s Scale) Format(value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "n/a"
	}
	value /= s.Value
	decimals := 4
	for limit := 10.0; decimals > 0 && value >= limit; limit *= 10 {
		decimals--
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + " " + s.Name
}

// Time prints seconds, as in "1.3763 ms".
func Time(seconds float64) string { return TimeScale(seconds).Format(seconds) }

// Rate prints bytes per second, as in "11.353 GiB/s".
func Rate(bytesPerSecond float64) string {
	s := ByteScale(bytesPerSecond)
	s.Name += "/s"
	return s.Format(bytesPerSecond)
}

// Size prints bytes, as in "64 KiB" or "1.5 MiB".
func Size(bytes int64) string {
	s := ByteScale(float64(bytes))
	return strconv.FormatFloat(float64(bytes)/s.Value, 'g', 4, 64) + " " + s.Name
}

// Count prints a number of things, as in "1 rank" or "3 ranks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// split takes "1.5 GiB" apart into 1.5, the power 3 and "iB".
func split(text string) (number, power float64, rest string, ok bool) {
	m := quantity.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return 0, 0, "", false
	}
	number, err := strconv.ParseFloat(m[1], 64)
	if m[2] != "" {
		power = float64(strings.Index("kmgt", strings.ToLower(m[2])) + 1)
	}
	return number, power, m[3], err == nil
}

// ParseSize reads a number of bytes. "64k" and "64KiB" are 65536; "64kB" is 64000.
func ParseSize(text string) (int64, error) {
	number, power, rest, ok := split(text)
	base, known := map[string]float64{"": 1024, "i": 1024, "ib": 1024, "b": 1000}[strings.ToLower(rest)]
	if !ok || !known {
		return 0, fmt.Errorf(`%q is not a size; write it like 65536, "64KiB" or "1.5 MiB"`, text)
	}
	bytes := number * math.Pow(base, power)
	if bytes >= 1<<53 {
		return 0, fmt.Errorf("%q is too large", text)
	}
	if math.Abs(bytes-math.Round(bytes)) > 1e-3 {
		return 0, fmt.Errorf("%q is not a whole number of bytes", text)
	}
	return int64(math.Round(bytes)), nil
}

// ParseRate reads a rate such as "10 GiB/s", "12.5GB/s" or "100 Gbit/s" as bytes per second.
func ParseRate(text string) (float64, error) {
	number, power, rest, ok := split(text)
	switch unit := strings.TrimSuffix(strings.ToLower(rest), "/s"); {
	case !ok:
	case unit == "ib":
		return number * math.Pow(1024, power), nil
	case unit == "bit" || rest == "bps" || rest == "b/s" && power > 0 && strings.ContainsAny(text, "KMGT"):
		return number * math.Pow(1000, power) / 8, nil
	case strings.HasPrefix(rest, "B") && unit == "b":
		return number * math.Pow(1000, power), nil
	}
	return 0, fmt.Errorf(`%q is not a rate that tells bits from bytes; write it like "10 GiB/s" or "100 Gbit/s"`, text)
}

// ParseSeconds reads a time such as "2s", "1h 30m" or "1.5 us". A bare number is seconds.
func ParseSeconds(text string) (float64, error) {
	clean := strings.ToLower(strings.Join(strings.Fields(text), ""))
	seconds, err := strconv.ParseFloat(clean, 64)
	if err != nil {
		var d time.Duration
		d, err = time.ParseDuration(strings.NewReplacer("min", "m", "sec", "s").Replace(clean))
		seconds = d.Seconds()
	}
	if err != nil || !(seconds >= 0 && seconds < 1e9) {
		return 0, fmt.Errorf(`%q is not a duration; write it like "2s", "500ms" or "10m"`, text)
	}
	return seconds, nil
}

// Duration converts seconds. An estimate too long for a time.Duration becomes some 30 years.
func Duration(seconds float64) time.Duration {
	const longest = 1e9
	return time.Duration(min(seconds, longest) * float64(time.Second))
}
