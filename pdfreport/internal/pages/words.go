package pages

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"linktest/internal/base/units"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

const unknown = "unknown"

// shortTime prints a time with three digits, and nothing where there is none.
func shortTime(t float64) string {
	if !survey.Known(t) {
		return ""
	}
	return units.BriefTime(t)
}

func isRate(bytesPerSecond float64) bool { return bytesPerSecond > 0 && !math.IsInf(bytesPerSecond, 0) }

// Units returns those of the verdict, or else of the run.
func (r *Report) Units() units.Style {
	if r.Verdict != nil && r.Verdict.Units != "" {
		return units.Style(r.Verdict.Units)
	}
	return units.Style(r.Run.Settings.Units)
}

// rate prints a bandwidth, and nothing where there is none, as for empty messages.
func (r *Report) rate(bytesPerSecond float64) string {
	if !isRate(bytesPerSecond) {
		return ""
	}
	return r.Units().Rate(bytesPerSecond)
}

// timing prints a time with its bandwidth, as in "1.38 ms (97.5 Gbit/s)".
func (r *Report) timing(t float64, bandwidth func(float64) float64) string {
	if rate := r.rate(bandwidth(t)); rate != "" && survey.Known(t) {
		return shortTime(t) + " (" + rate + ")"
	}
	return cmp.Or(shortTime(t), unknown)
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
func round(value float64) string { return units.Digits(value, 5) }

func timeLabel(t float64) string {
	if t == 0 {
		return "0"
	}
	unit := units.TimeScale(t * 1.000001)
	return round(t/unit.Value) + " " + unit.Name
}

// timingLabel returns the labeler that gives a time and, below it, its bandwidth.
func (r *Report) timingLabel(s *results.Sweep) chart.Labeler {
	return func(t float64) string { return strings.TrimSpace(timeLabel(t) + "\n" + r.rate(s.Bandwidth(t))) }
}

// rateAxis returns an axis of bandwidths whose marks are round in the report's units.
func (r *Report) rateAxis(scale chart.Scale, title string) chart.Axis {
	const marks = 8
	axis := chart.Axis{Scale: scale, Title: title, Label: func(v float64) string { return cmp.Or(r.rate(v), "0") }}
	if scale.Log && r.Units() == units.Binary {
		powers := chart.Scale{Low: math.Log2(scale.Low), High: math.Log2(scale.High)}
		for _, power := range powers.Multiples(math.Ceil((powers.High - powers.Low) / marks)) {
			axis.Marks = append(axis.Marks, math.Exp2(power))
		}
		return axis
	}
	unit := r.Units().RateScale(scale.High).Value
	inUnits := chart.Scale{Low: scale.Low / unit, High: scale.High / unit, Log: scale.Log}
	for _, tick := range inUnits.Ticks(marks) {
		axis.Marks = append(axis.Marks, tick*unit)
	}
	return axis
}

// variant names what sets a sweep apart from others of its size.
func variant(s *results.Sweep) string {
	words := []string{cmp.Or(s.Mode, "unknown mode")}
	if s.Rail != "" {
		words[0] += " over " + s.Rail
	}
	if s.Kernel != "" && s.Pattern == results.Pairs {
		words = append(words, string(s.Kernel))
	}
	return strings.Join(append(words, s.Choices()...), ", ")
}

// Describe names a sweep, as in "tcp, semidirectional, 1 MiB".
func Describe(s *results.Sweep) string {
	name := variant(s) + ", " + size(s.MessageBytes)
	if s.Hosts > 0 {
		name += ", " + several(s.Hosts, "host")
	}
	return name
}

// mishap prints why a cell has no time.
func mishap(c *results.Cell) string {
	if c.Status == results.Failed {
		return strings.TrimSuffix("failed: "+c.Cause.String(), ": ")
	}
	return "no time"
}

func percentLabel(share float64) string { return round(100*share) + "%" }
