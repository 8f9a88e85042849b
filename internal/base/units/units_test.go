package units

import (
	"math"
	"testing"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"65536": 65536, "64KiB": 65536, "64 k": 65536, " 64K ": 65536, "64 KIB": 65536,
		"64kB": 64000, "1.5 MiB": 1572864, "0": 0, "8 B": 8, "4GiB": 1 << 32, "1e6": 1000000, "64\u00a0KiB": 65536} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q: %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "1.5", "64 kbit", "KiB", "1,024", "1 024", "1e30", "0x10"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func TestRates(t *testing.T) {
	for text, want := range map[string]float64{"100 Gbit/s": 12.5e9, "100Gbps": 12.5e9, "100 Gb/s": 12.5e9, "12.5 GB/s": 12.5e9,
		"1 GiB/s": 1 << 30, "200mbit": 25e6, "1000 B/s": 1000} {
		if got, err := ParseRate(text); got != want || err != nil {
			t.Errorf("%q: %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"100", "100G", "100 gb/s", "fast", "-1 GB/s"} {
		if got, err := ParseRate(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestSeconds(t *testing.T) {
	for text, want := range map[string]float64{"2s": 2, "2": 2, "2 S": 2, "1h 30m": 5400, "10 min": 600, "1.5 us": 1.5e-6, "1e-3": 1e-3} {
		if got, err := ParseSeconds(text); got != want || err != nil {
			t.Errorf("%q: %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1s", "nan", "inf", "soon", "10:00"} {
		if got, err := ParseSeconds(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestPrinting(t *testing.T) {
	for got, want := range map[string]string{Time(1.37634e-3): "1.3763 ms", Time(95e-9): "95.000 ns", Time(math.NaN()): "n/a",
		Rate(11.353 * (1 << 30)): "11.353 GiB/s", Size(65536): "64 KiB", Size(1000): "1000 B", Size(3 << 19): "1.5 MiB"} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
