package focus

import (
	"strings"
	"testing"
)

func TestPartnersAreNearAndFar(t *testing.T) {
	for _, c := range []struct{ suspects, candidates, want string }{
		{"c9", "a1 a2 a3 b1 b2 c1 c2 c3 c4", "a1 a2 b1 c1 c2 c3"},
		{"c9", "a1 a2 a3 a4 a5", "a1 a2 a3 a4"},
		{"a9", "a1 a2 a3 a4 a5", "a1 a2 a3 a4"},
		{"a8 a9 d9", "a1 b1 b2 b3 c1 d1 d2 e1", "a1 b1 c1 d1 d2"},
		{"a9", "", ""},
	} {
		leaves := map[string]int{}
		for _, host := range strings.Fields(c.suspects + " " + c.candidates) {
			leaves[host] = int(host[0])
		}
		got := AllPartners(strings.Fields(c.suspects), strings.Fields(c.candidates), leaves)
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s among %s gets %v, want %s", c.suspects, c.candidates, got, c.want)
		}
	}
}
