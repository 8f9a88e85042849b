package units

import "strconv"

// Style is how bandwidth is put for a reader. The zero value is Bits.
type Style string

// The styles.
const (
	Bits   Style = "bits"   // Gbit/s, as ports are sold
	Bytes  Style = "bytes"  // GB/s
	Binary Style = "binary" // GiB/s
)

// Styles lists their names.
var Styles = []string{string(Bits), string(Bytes), string(Binary)}

// RateScale returns the largest unit in which a bandwidth is at least 1. Its value is in bytes per second.
func (s Style) RateScale(bytesPerSecond float64) Scale {
	switch s {
	case Bytes:
		return ladder(bytesPerSecond, 1, 1000, "B/s", "kB/s", "MB/s", "GB/s", "TB/s")
	case Binary:
		return ladder(bytesPerSecond, 1, 1024, "B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s")
	default:
		return ladder(bytesPerSecond, 1.0/8, 1000, "bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s")
	}
}

// Rate prints a bandwidth with three digits, as in "52.4 Mbit/s".
func (s Style) Rate(bytesPerSecond float64) string {
	return s.RateScale(bytesPerSecond).brief(bytesPerSecond)
}

// BriefTime prints seconds with three digits, as in "1.38 ms".
func BriefTime(seconds float64) string {
	return ladder(seconds, 1e-9, 1000, "ns", "us", "ms", "s").brief(seconds)
}

// ladder climbs from the first unit by steps while the value would round to four digits.
func ladder(value, first, step float64, names ...string) Scale {
	const fourDigits = 999.5
	unit := first
	for len(names) > 1 && value/unit >= fourDigits {
		unit, names = unit*step, names[1:]
	}
	return Scale{names[0], unit}
}

func (s Scale) brief(value float64) string { return Digits(value/s.Value, 3) + " " + s.Name }

// Digits prints a number to so many significant digits, without an exponent or trailing zeros.
func Digits(value float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
