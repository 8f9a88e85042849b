package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/facts/outage"
)

// Fanout bounds a node's children, until some are lost and it adopts theirs.
const Fanout = 32

// subtree is the part that the launcher and every rank have in common: the
// children, the order under way, and the replies gathered for it. A child heads a
// run of ranks and splits the rest of that run among its own children.
//
// Its methods need mu held.
type subtree struct {
	mu       sync.Mutex
	network  Network
	rank     int32
	patience Patience
	report   func(Report) // towards the launcher
	ended    bool

	generation int
	children   []*child
	lost       []Loss
	gone       map[int32]bool
	order      Order
	cancelled  bool
	waiting    map[int32]bool // ranks whose reply to the order has not come
	replies    []Part
	passed     int // replies already reported
}

type child struct {
	*peer
	members    []Member       // itself first
	unanswered map[int32]bool // of its descendants, in a roll call; nil if there is none
	reached    bool
	dropped    bool
}

// tick is how often a node looks at the clock. Silence is counted in ticks, so
// a node that was itself stopped for a while accuses nobody.
func (s *subtree) tick() time.Duration { return min(s.patience.Silence/4, time.Second) }

func (s *subtree) silentTicks() int { return int(s.patience.Silence / s.tick()) }

// adopt makes children of the heads of members. A head that is known to be lost leaves its place to its own children.
func (s *subtree) adopt(members []Member) {
	if len(members) == 0 {
		return
	}
	for run := range slices.Chunk(members, (len(members)+Fanout-1)/Fanout) {
		if s.gone[run[0].Rank] {
			s.adopt(run[1:])
			continue
		}
		c := &child{peer: newPeer(), members: run}
		s.children = append(s.children, c)
		c.send(command{Adopt: &adoption{run[1:], s.patience, s.generation}})
		s.forward(c)
		go s.reach(c)
	}
}

func (s *subtree) reach(c *child) {
	head := c.members[0]
	ctx, cancel := awake.WithTimeout(context.Background(), 2*s.patience.Silence)
	defer cancel()
	lose := func(err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET):
			s.lose(c, outage.Ended)
		case errors.Is(err, syscall.ECONNREFUSED):
			s.lose(c, fmt.Sprintf("%s, or a firewall rejects %s (see --port-range)", outage.Ended, head.Address))
		default:
			s.lose(c, fmt.Sprintf("no control connection: %v", err))
		}
	}
	hello := Hello{Purpose: Adopt, From: s.rank, To: head.Rank}
	conn, err := s.network.Persist(ctx, head.Address, hello)
	if err != nil {
		close(c.done)
		lose(err)
		return
	}
	s.mu.Lock()
	c.reached = true
	s.mu.Unlock()
	go c.write(conn, 2*s.patience.Silence)
	listen(c.peer, conn, func(r Report) {
		s.mu.Lock()
		defer s.mu.Unlock()
		c.missed, c.unanswered = 0, nil
		if !c.dropped {
			s.take(r)
		}
	}, lose)
}

func (s *subtree) lose(c *child, reason string) {
	if c.dropped || s.ended {
		return
	}
	s.children = slices.DeleteFunc(s.children, func(other *child) bool { return other == c })
	c.drop()
	losses := []Loss{{Rank: c.members[0].Rank, Reason: reason}}
	for _, member := range c.members[1:] {
		if c.missed > s.silentTicks() && c.unanswered[member.Rank] {
			losses = append(losses, Loss{Rank: member.Rank, Reason: reason})
		}
	}
	s.take(Report{Lost: losses})
	s.adopt(c.members[1:])
}

func (c *child) drop() {
	c.dropped = true
	c.hangUp()
}

// renew forgets the tree and the order under way, and adopts members into a new one.
func (s *subtree) renew(generation int, members []Member) {
	for _, c := range s.children {
		c.drop()
	}
	s.generation, s.children, s.lost = generation, nil, nil
	s.start(Order{Number: s.order.Number})
	s.adopt(members)
}

// forward gives a child its run's share of the order under way.
func (s *subtree) forward(c *child) {
	share := s.order
	first, last := c.members[0].Rank, c.members[len(c.members)-1].Rank
	share.Parts = share.Parts[position(share.Parts, first):position(share.Parts, last+1)]
	if len(share.Parts) == 0 {
		return
	}
	c.send(command{Order: &share})
	if s.cancelled {
		c.send(command{Cancel: share.Number})
	}
}

// position returns where a rank's part is, or would be.
func position(parts []Part, rank int32) int {
	i, _ := slices.BinarySearchFunc(parts, rank, func(p Part, r int32) int { return cmp.Compare(p.Rank, r) })
	return i
}

func (s *subtree) start(order Order) {
	s.order, s.cancelled, s.replies, s.passed = order, false, nil, 0
	s.waiting = make(map[int32]bool, len(order.Parts))
	for _, part := range order.Parts {
		if !s.gone[part.Rank] {
			s.waiting[part.Rank] = true
		}
	}
	for _, c := range s.children {
		s.forward(c)
	}
}

func (s *subtree) cancel() {
	s.cancelled = true
	s.broadcast(command{Cancel: s.order.Number})
}

func (s *subtree) broadcast(message command) {
	for _, c := range s.children {
		c.send(message)
	}
}

// take merges a report from below, or the node's own, and passes on what cannot wait.
func (s *subtree) take(r Report) {
	if s.ended {
		return
	}
	news := Report{Urgent: r.Urgent, Stop: r.Stop}
	for _, reply := range r.Replies {
		if r.Order == s.order.Number && s.waiting[reply.Rank] {
			delete(s.waiting, reply.Rank)
			s.replies = append(s.replies, reply)
		}
	}
	for _, loss := range r.Lost {
		if !s.gone[loss.Rank] {
			if s.gone == nil {
				s.gone = map[int32]bool{}
			}
			s.gone[loss.Rank] = true
			delete(s.waiting, loss.Rank)
			s.lost, news.Lost = append(s.lost, loss), append(news.Lost, loss)
		}
	}
	if news.Urgent || news.Stop != "" || len(news.Lost) > 0 || len(s.waiting) == 0 && s.passed < len(s.replies) {
		s.pass(news)
	}
}

// pass reports news together with the replies that have not been reported yet.
func (s *subtree) pass(news Report) {
	news.Order, news.Replies = s.order.Number, s.replies[s.passed:]
	s.passed = len(s.replies)
	s.report(news)
}

// beat is called every tick.
func (s *subtree) beat() {
	if s.passed < len(s.replies) {
		s.pass(Report{})
	}
	for _, c := range slices.Clone(s.children) {
		c.missed++
		c.quiet++
		if c.missed > s.silentTicks() {
			s.lose(c, s.whySilent(c))
			continue
		}
		if c.missed == s.silentTicks()/2+1 {
			s.callRoll(c)
		}
		if c.quiet >= s.silentTicks() {
			c.send(command{})
		}
	}
}

func (s *subtree) whySilent(c *child) string {
	if c.reached {
		return fmt.Sprintf("silent for %v", s.patience.Silence)
	}
	return fmt.Sprintf("%s %s; %s", outage.Unanswered, c.members[0].Address, FirewallAdvice)
}

// keepTime calls beat every tick until the node ends.
func (s *subtree) keepTime(beat func()) {
	for {
		time.Sleep(s.tick())
		s.mu.Lock()
		ended := s.ended
		if !ended {
			beat()
		}
		s.mu.Unlock()
		if ended {
			return
		}
	}
}

// end closes all connections, after passing exit on. It returns
// a function, to be called without mu, that waits a little for the children to have it.
func (s *subtree) end(exit Exit) (wait func()) {
	children := s.children
	s.broadcast(command{Exit: &exit})
	for _, c := range children {
		c.close()
	}
	s.ended, s.children = true, nil
	return func() {
		limit := time.After(min(s.patience.Silence, 2*time.Second))
		for _, c := range children {
			select {
			case <-c.done:
			case <-limit:
				return
			}
		}
	}
}
