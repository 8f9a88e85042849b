package pages

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"linktest/internal/units"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

const unknown = "unknown"

func seconds(t float64) string {
	if !survey.Known(t) {
		return unknown
	}
	return units.Time(t)
}

// rate prints a bandwidth, and nothing where there is none, as for empty messages.
func rate(bytesPerSecond float64) string {
	if !(bytesPerSecond > 0) || math.IsInf(bytesPerSecond, 0) {
		return ""
	}
	return units.Rate(bytesPerSecond)
}

// timing prints a time with its bandwidth, as in "1.3763 ms (11.353 GiB/s)".
func timing(t float64, bandwidth func(float64) float64) string {
	if r := rate(bandwidth(t)); r != "" && survey.Known(t) {
		return seconds(t) + " (" + r + ")"
	}
	return seconds(t)
}

func size(bytes int64) string {
	if bytes < 0 {
		return unknown
	}
	return units.Size(bytes)
}

// count prints a number with its thousands apart, or "unknown".
func count[N int | int64](n N) string {
	if n < 0 {
		return unknown
	}
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// several prints a count of things whose plural ends in s.
func several[N int | int64](n N, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return count(n) + " " + thing
}

func percent(share float64) string {
	if math.Abs(share) < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// round prints a value of an axis without trailing zeros.
func round(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 5, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func timeLabel(t float64) string {
	if t == 0 {
		return "0"
	}
	unit := units.TimeScale(t * 1.000001)
	return round(t/unit.Value) + " " + unit.Name
}

// timingLabel returns the labeler that gives a time and, below it, its bandwidth.
func timingLabel(s *results.Sweep) chart.Labeler {
	return func(t float64) string { return strings.TrimSpace(timeLabel(t) + "\n" + rate(s.Bandwidth(t))) }
}

// rateAxis returns an axis of bandwidths whose marks are round in IEC units.
func rateAxis(scale chart.Scale, title string) chart.Axis {
	axis := chart.Axis{Scale: scale, Title: title, Label: func(v float64) string {
		unit := units.ByteScale(v)
		if v == 0 {
			return "0"
		}
		return round(v/unit.Value) + " " + unit.Name + "/s"
	}}
	if scale.Log {
		stride := math.Ceil(math.Log2(scale.High/scale.Low) / 9)
		for _, power := range (chart.Scale{Low: math.Log2(scale.Low), High: math.Log2(scale.High)}).Multiples(stride) {
			axis.Marks = append(axis.Marks, math.Exp2(power))
		}
		return axis
	}
	unit := units.ByteScale(scale.High)
	for _, tick := range (chart.Scale{High: scale.High / unit.Value}).Ticks(8) {
		axis.Marks = append(axis.Marks, tick*unit.Value)
	}
	axis.Label = func(v float64) string { return round(v/unit.Value) + " " + unit.Name + "/s" }
	return axis
}

// variant names what sets a sweep apart from others of its size.
func variant(s *results.Sweep) string {
	name := cmp.Or(s.Mode, "unknown mode")
	if s.Rail != "" {
		name += " over " + s.Rail
	}
	if s.Kernel != "" {
		name += ", " + string(s.Kernel)
	}
	return name
}

// Describe names a sweep, as in "tcp, semidirectional, 1 MiB".
func Describe(s *results.Sweep) string {
	name := variant(s) + ", " + size(s.MessageBytes)
	if s.Hosts > 0 {
		name += ", " + several(s.Hosts, "host")
	}
	return name
}

// outcome prints what came of a cell.
func outcome(s *results.Sweep, c *results.Cell) string {
	switch c.Status {
	case results.OK:
		return timing(c.Mean, s.Bandwidth)
	case results.Failed:
		return strings.TrimSuffix("failed: "+c.Cause.String(), ": ")
	}
	return c.Status.String()
}

func percentLabel(share float64) string { return round(100*share) + "%" }
