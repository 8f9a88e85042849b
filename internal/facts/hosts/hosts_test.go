package hosts

import (
	"fmt"
	"testing"

	"linktest/results"
)

func TestRanksAreGroupedByTheNamesOfTheirHosts(t *testing.T) {
	ranks := []results.Rank{{Host: "b", Node: "n1"}, {Host: "a"}, {Host: "b"}, {}, {Host: "b", Node: "n2"},
		{Node: "n3"}}
	got := fmt.Sprint(Group(Names(ranks)))
	if want := "{[b a rank3 n2 n3] [[0 2] [1] [3] [4] [5]] [0 1 0 2 3 4]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
