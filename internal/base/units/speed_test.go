package units

import "testing"

func TestAContrastFollowsFromItsTwoFigures(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Contrast(BulkBytes, 186.0/130), "30% less"},
		{Contrast(BulkBytes, 130.0/186), "43% more"},
		{Contrast(BulkBytes, 200.0/50), "4.0 times slower"},
		{Contrast(8, 2.6/2), "30% slower"},
		{Contrast(8, 2/2.6), "23% shorter"},
		{Contrast(8, 1/2.0), "2.0 times faster"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}
