package rank

import (
	"context"
	"errors"
	"sync"

	"linktest/internal/base/awake"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
)

// endOffers holds an offer for each stream of each end.
type endOffers = [][][]byte

// swapOffers trades offers with all peers at once, on the management network.
// It fails the ends of those that it misses.
func (r *rank) swapOffers(job control.Job, f *flows, own endOffers) endOffers {
	ctx, cancel := awake.WithTimeout(job.Context, 2*r.timeout)
	defer cancel()
	theirs := make(endOffers, len(own))
	problems := make([]error, len(own))
	var swaps sync.WaitGroup
	for next := 0; next < len(own); {
		first := next
		for next < len(own) && f.ends[next].Peer == f.ends[first].Peer {
			next++
		}
		last := next
		swaps.Go(func() {
			got, err := r.swapWith(ctx, job.Number, f.ends[first], own[first:last])
			copy(theirs[first:last], got)
			for i := first; i < last; i++ {
				problems[i] = err
			}
		})
	}
	swaps.Wait()
	for end, err := range problems {
		if err != nil {
			f.Fail(end, noControl("the partner did not turn up: %v", err))
		}
	}
	return theirs
}

func (r *rank) swapWith(ctx context.Context, order uint64, end protocol.End, own endOffers) (endOffers, error) {
	conn, err := r.reach(ctx, order, end.Peer, end.Address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var theirs endOffers
	if end.Address != "" {
		err = errors.Join(conn.Send(own), conn.Receive(&theirs))
		conn.Reset() // the caller has the last of the data
		return theirs, err
	}
	err = errors.Join(conn.Receive(&theirs), conn.Send(own))
	if err == nil {
		_ = conn.Receive(new(endOffers)) // ends with the caller's reset
	}
	return theirs, err
}
