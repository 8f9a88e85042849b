package control

import (
	"slices"
	"time"
)

// Root is the launcher's end of the tree.
type Root struct {
	subtree
	// Ready receives a value when Collect has news.
	Ready   chan struct{}
	news    Report
	members []Member
}

// NewRoot builds the tree over members, which are ordered by rank.
func NewRoot(network Network, members []Member, patience Patience) *Root {
	r := &Root{subtree: subtree{network: network, rank: Launcher, patience: patience},
		Ready: make(chan struct{}, 1), members: members}
	r.report = func(news Report) {
		r.news.Replies = append(r.news.Replies, news.Replies...)
		for _, loss := range news.Lost {
			loss.At = time.Now()
			r.news.Lost = append(r.news.Lost, loss)
		}
		if r.news.Stop == "" {
			r.news.Stop = news.Stop
		}
		select {
		case r.Ready <- struct{}{}:
		default:
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.adopt(members)
	go r.keepTime(r.beat)
	return r
}

// Readmit builds the tree anew, with these lost ranks in it again. It ends the order under way.
func (r *Root) Readmit(ranks []int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rank := range ranks {
		delete(r.gone, rank)
	}
	r.renew(r.generation+1, slices.DeleteFunc(slices.Clone(r.members), func(m Member) bool { return r.gone[m.Rank] }))
}

// Start sends an order, with parts ordered by rank, in place of the one under way.
func (r *Root) Start(body []byte, parts []Part) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.news.Replies = nil
	r.start(Order{Number: r.order.Number + 1, Body: body, Parts: parts})
}

// Cancel asks the ranks to reply at once with what they have.
func (r *Root) Cancel() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancel()
}

// Collect returns what has come since the last call, each reply and loss once,
// and whether every rank with a part in the order has now replied or is lost.
func (r *Root) Collect() (news Report, done bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pass(Report{})
	<-r.Ready
	news, r.news = r.news, Report{}
	return news, len(r.waiting) == 0
}

// GiveUp reports the ranks that still owe a reply as lost.
func (r *Root) GiveUp(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var late Report
	for _, part := range r.order.Parts {
		if r.waiting[part.Rank] {
			late.Lost = append(late.Lost, Loss{Rank: part.Rank, Reason: reason, Final: true})
		}
	}
	r.take(late)
}

// Close tells every rank to end.
func (r *Root) Close(exit Exit) {
	r.mu.Lock()
	wait := r.end(exit)
	r.mu.Unlock()
	wait()
}
