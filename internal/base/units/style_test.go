package units

import "testing"

func TestStyles(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Style("").Rate(12.5e9), "100 Gbit/s"},
		{Bits.Rate(999.6e6 / 8), "1 Gbit/s"},
		{Bytes.Rate(12.5e9), "12.5 GB/s"},
		{Binary.Rate(12.5e9), "11.6 GiB/s"},
		{Binary.Rate(1010), "0.986 KiB/s"},
		{BriefTime(1.3763e-3), "1.38 ms"},
		{BriefTime(4000), "4000 s"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}
