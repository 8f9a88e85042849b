package control

import (
	"cmp"
	"slices"
)

// Deputy does for a run of ranks what would cost the launcher time for each of them. Every child of the
// launcher has one, and the launcher has one for the runs of ranks whose deputy cannot sum them up.
type Deputy interface {
	// Learn takes what is known of all ranks.
	Learn(roster []byte)
	// Expand returns the parts that the ranks from first to last have in an order, ordered by rank.
	Expand(formula []byte, first, last int32) []Part
	// Condense sums up the replies to the order that was last expanded.
	Condense(replies []Part) []byte
}

// Digest stands for the replies of all ranks from First to Last that had a part in an order.
type Digest struct {
	_           struct{} `cbor:",toarray"`
	First, Last int32
	Body        []byte
}

// Covers reports whether a rank is one of those that the digest stands for.
func (d Digest) Covers(rank int32) bool { return d.First <= rank && rank <= d.Last }

// heldBeats is for how many ticks a deputy keeps replies back in the hope of a digest.
// A crash of the launcher loses them.
const heldBeats = 2

// delegation is a delegated order under way, as the launcher or a deputy sees it.
// Any trouble in a run of ranks ends it there: their replies then travel one by one, as those of any other order.
type delegation struct {
	deputy Deputy

	// These are the launcher's.
	formula, roster []byte
	digests         []Digest // not yet reported

	// These are a deputy's.
	condensing  bool // no reply has been passed on yet
	first, last int32
	held        int // ticks for which replies have waited
}

// Appoint names the launcher's deputy, and tells it and all others what they need to know of the ranks.
// It is called once, before Delegate.
func (r *Root) Appoint(deputy Deputy, roster []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	deputy.Learn(roster)
	r.deputy, r.roster = deputy, roster
}

// Delegate is Start for an order whose parts the deputies work out from a formula.
// While all goes well it costs the launcher one message to each child, and one Digest from each.
func (r *Root) Delegate(body, formula []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.news.Replies, r.news.Digests = nil, nil
	r.start(Order{Number: r.order.Number + 1, Body: body})
	r.formula = formula
	for _, c := range r.children {
		if !c.briefed {
			c.send(command{Roster: r.roster})
		}
		c.briefed, c.owes = true, true
		last := c.members[len(c.members)-1].Rank
		c.send(command{Order: &Order{Number: r.order.Number, Body: body, Formula: formula, Last: last}})
	}
}

// expand makes the launcher wait for each rank of a child's run, instead of for its digest.
func (s *subtree) expand(c *child) {
	if !c.owes {
		return
	}
	c.owes = false
	first, last := c.members[0].Rank, c.members[len(c.members)-1].Rank
	parts := s.deputy.Expand(s.formula, first, last)
	s.order.Parts = slices.Insert(s.order.Parts, position(s.order.Parts, first), parts...)
	s.await(parts)
}

// position returns where a rank's part is, or would be.
func position(parts []Part, rank int32) int {
	i, _ := slices.BinarySearchFunc(parts, rank, func(p Part, r int32) int { return cmp.Compare(p.Rank, r) })
	return i
}

// settle notes how a child answers a delegated order.
func (s *subtree) settle(c *child, r Report) {
	switch {
	case !c.owes || r.Order != s.order.Number:
	case len(r.Digests) > 0:
		c.owes = false
		s.digests = append(s.digests, r.Digests...)
		if !s.owed() { // waking the launcher for each would double its cost
			s.pass(Report{})
		}
	case r.OneByOne:
		s.expand(c)
		s.pass(Report{}) // none of the run may be left to wait for
	}
}

func (s *subtree) owed() bool {
	return slices.ContainsFunc(s.children, func(c *child) bool { return c.owes })
}

// startAsDeputy turns a delegated order into an ordinary one for the ranks below.
func (n *Node) startAsDeputy(order Order) {
	parts := n.deputy.Expand(order.Formula, n.rank, order.Last)
	n.start(Order{Number: order.Number, Body: order.Body, Parts: parts})
	n.condensing, n.first, n.last, n.held = true, n.rank, order.Last, 0
	if len(n.waiting) == 0 {
		n.pass(Report{})
	}
}

// condense completes a deputy's first report on an order: with a digest if every part has its reply.
func (s *subtree) condense(news *Report) {
	s.condensing = false
	if len(s.replies) < len(s.order.Parts) {
		news.OneByOne = true
		return
	}
	news.Replies = nil
	news.Digests = []Digest{{First: s.first, Last: s.last, Body: s.deputy.Condense(s.replies)}}
}

// holds is called every tick in which replies wait, and reports whether they may wait for another.
func (s *subtree) holds() bool {
	s.held++
	return s.condensing && !s.cancelled && (s.patience.Unhurried || s.held < heldBeats)
}
