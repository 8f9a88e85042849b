package coordinator

import (
	"fmt"
	"slices"
	"testing"

	"linktest/cgo"
	"linktest/internal/run/protocol"
	"linktest/results"
)

// rosterOf returns so many ranks, each on a host of its own, that have all worked in one lane.
func rosterOf(ranks int) (*roster, *lane) {
	l := newLane(cgo.Transport{Name: "tcp"}, "", ranks)
	l.position = 1
	ro := &roster{incidents: &incidents{note: func(string, ...any) {}}, store: &store{}, lanes: []*lane{l}}
	for rank := range int32(ranks) {
		ro.ranks = append(ro.ranks, results.Rank{Host: fmt.Sprint("n", rank)})
		ro.addresses = append(ro.addresses, fmt.Sprint("n", rank, ":1"))
		l.enter(rank, cgo.Device{})
		l.worked(rank)
	}
	return ro, l
}

// failedPair returns the two cells of a pair.
func failedPair(a, b int32, cause results.Cause) []reply {
	m := protocol.Measured{Status: results.Failed, Cause: cause}
	return []reply{{a, b, m}, {b, a, m}}
}

func TestOnlyTheRankThatKeepsFailingIsSetAside(t *testing.T) {
	ro, l := rosterOf(6)
	for partner := range int32(strikes) {
		if aside := l.setAside(); len(aside) > 0 {
			t.Fatalf("%v are set aside after %d failures", aside, partner)
		}
		ro.judge(l, failedPair(5, partner, results.Timeout))
	}
	if aside := l.setAside(); !slices.Equal(aside, []int32{5}) || ro.ranks[5].State != results.SetAside {
		t.Errorf("%v are set aside, and rank 5 is %v", aside, ro.ranks[5].State)
	}
}

func TestFailuresThatCostNoTimeoutSetNobodyAside(t *testing.T) {
	for _, cause := range []results.Cause{results.RankLost, results.Corrupt, results.TooSlow} {
		ro, l := rosterOf(6)
		for partner := range int32(5) {
			ro.judge(l, failedPair(5, partner, cause))
		}
		if !l.fit(5) {
			t.Errorf("%v sets a rank aside", cause)
		}
	}
}

func TestARankThatALibraryHoldsIsLeftOutAndNotAccused(t *testing.T) {
	ro, l := rosterOf(3)
	ro.giveUpOn(1, "it hangs")
	ordered := ro.everyone(func(int32) any { return nil })
	if l.fit(1) || l.open != 2 || ro.alive(0, 1) || len(ordered) != 2 {
		t.Errorf("it is still in the run: %+v, %v", l.ranks, ordered)
	}
	if in := ro.incidents; in.faults || in.unfinished != "rank 1 on n1 was left out: it hangs" {
		t.Errorf("got %+v", in)
	}
}
