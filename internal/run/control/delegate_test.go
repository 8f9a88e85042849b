package control

import (
	"fmt"
	"testing"
	"time"
)

// everyRank is a deputy that gives each rank a part.
type everyRank struct{}

func (everyRank) Learn([]byte)           {}
func (everyRank) Condense([]Part) []byte { return []byte("digest") }

func (everyRank) Expand(_ []byte, first, last int32) []Part {
	var parts []Part
	for rank := first; rank <= last; rank++ {
		parts = append(parts, Part{Rank: rank})
	}
	return parts
}

// repliesBesideALateRank delegates an order to 64 ranks, two to a deputy, and counts the replies that come singly.
func repliesBesideALateRank(t *testing.T, patience Patience) int {
	const ranks, late = 2 * Fanout, 1
	network := Network{Secret: NewSecret()}
	var members []Member
	for rank := range int32(ranks) {
		node := NewNode(network, int(rank), func() bool { return true }, everyRank{})
		members = append(members, Member{Rank: rank, Address: serve(t, network, int(rank), node.Accept)})
		go func() {
			job := <-node.Jobs
			if rank == late {
				time.Sleep((heldBeats + 1) * time.Second)
			}
			node.Reply(job, nil, false)
		}()
	}
	root := NewRoot(network, members, patience)
	defer root.Close(Exit{Clean: true})
	root.Appoint(everyRank{}, []byte("roster"))
	root.Delegate([]byte("order"), []byte("formula"))
	replies := 0
	for {
		news, done := root.Collect()
		replies += len(news.Replies)
		if done {
			return replies
		}
		<-root.Ready
	}
}

func TestOnlyAnUnhurriedDeputyWaitsForALateRank(t *testing.T) {
	for _, unhurried := range []bool{false, true} {
		t.Run(fmt.Sprint(unhurried), func(t *testing.T) {
			t.Parallel()
			replies := repliesBesideALateRank(t, Patience{Silence: time.Minute, Unhurried: unhurried})
			if (replies == 0) != unhurried {
				t.Errorf("%d replies came singly", replies)
			}
		})
	}
}
