package control

import "time"

// Root is the launcher's end of the tree.
type Root struct {
	subtree
	// Ready receives a value when Collect has news.
	Ready chan struct{}
	news  Report
}

// NewRoot builds the tree over members, which are ordered by rank. A rank that
// is not heard for the time silence is lost.
func NewRoot(network Network, members []Member, silence time.Duration) *Root {
	r := &Root{subtree: subtree{network: network, rank: Launcher, silence: silence}, Ready: make(chan struct{}, 1)}
	r.report = func(news Report) {
		r.news.Replies = append(r.news.Replies, news.Replies...)
		r.news.Lost = append(r.news.Lost, news.Lost...)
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
			late.Lost = append(late.Lost, Loss{Rank: part.Rank, Reason: reason})
		}
	}
	r.take(late)
}

// Close tells every rank to end.
func (r *Root) Close(exit Exit) {
	r.mu.Lock()
	wait := r.end(&exit)
	r.mu.Unlock()
	wait()
}
