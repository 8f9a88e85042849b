package pages

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAbbreviateKeepsWhatDiffers(t *testing.T) {
	got := abbreviate([]string{"rack11-long-common-words-node007-tail", "rack12-long-common-words-node007-tail",
		"rack12-long-common-words-node008-tail"}, 12)
	if want := []string{"…k11-…e007-…", "…k12-…e007-…", "…k12-…e008-…"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAbbreviatedNamesStayDistinct(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var names []string
		for range 1 + random.IntN(8) {
			name := []rune("accelerated-partition-0000.hall-ő.example.org")
			name[random.IntN(len(name))] = []rune("a1-é")[random.IntN(4)]
			names = append(names, string(name[:len(name)-random.IntN(2)*random.IntN(30)]))
		}
		names = distinct(names)
		if short := distinct(abbreviate(slices.Clone(names), 12)); len(short) != len(names) {
			t.Fatalf("%q became %q", names, short)
		}
	}
}
