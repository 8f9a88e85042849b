package hosts

import (
	"fmt"
	"strings"
	"testing"
)

func TestHostsAreMatchedWhateverTheirDomain(t *testing.T) {
	for _, c := range []struct{ names, known, want string }{
		{"n03 N04.example.org n05", "n04 n03.example.org", "[1 0 -1]"},
		{"node1.n03 node1.n04", "node1.n04 node1.n03.example.org", "[1 0]"},
		{"node1.n03", "node1.n04", "[-1]"},
		{"node1", "node1.n03 node1.n04", "[-1]"},
		{"node1.n03 node1.n04", "node1", "[-1 -1]"},
		{"node1.n03 node1", "node1", "[-1 0]"},
		{"n0 n03.a", "n03 n01", "[-1 0]"},
		{"10.0.0.1 10.0.0.2 10", "10.0.0.2 10.0.0.3", "[-1 0 -1]"},
	} {
		if got := fmt.Sprint(Match(strings.Fields(c.names), strings.Fields(c.known))); got != c.want {
			t.Errorf("%s among %s: got %s, want %s", c.names, c.known, got, c.want)
		}
	}
}
