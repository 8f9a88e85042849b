package control

import (
	"context"
	"slices"
	"time"
)

// Job is a rank's share of an order.
type Job struct {
	Context    context.Context // ends when the order is cancelled or replaced
	Number     uint64
	Body, Part []byte
}

// Node is a rank's place in the tree.
type Node struct {
	subtree
	// Jobs delivers the latest job that has not been taken.
	Jobs chan Job
	// Done is closed when the rank is to end; Exit then says how.
	Done chan struct{}
	Exit Exit

	parent     *peer
	parentRank int32
	blocked    []int32
	unheard    int // ticks since a parent last said anything
	cancelJob  context.CancelFunc
	alive      func() bool
}

// NewNode returns a node that waits to be adopted. Alive tells whether the
// launcher still exists, which an orphan asks before it waits for a new parent.
func NewNode(network Network, rank int, alive func() bool) *Node {
	n := &Node{subtree: subtree{network: network, rank: int32(rank)}, Jobs: make(chan Job, 1), Done: make(chan struct{}),
		parentRank: int32(rank), cancelJob: func() {}, alive: alive}
	n.report = func(r Report) {
		if n.parent != nil {
			n.parent.send(r)
		}
	}
	return n
}

// Adopted reports whether the node has, or once had, a parent.
func (n *Node) Adopted() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.parentRank != n.rank
}

// Accept takes a connection whose purpose is Adopt, and serves it to its end.
func (n *Node) Accept(conn *Conn) {
	var first command
	err := conn.Receive(&first)
	n.mu.Lock()
	if err != nil || !n.accepts(conn.Hello.From, first.Adopt) {
		n.mu.Unlock()
		_ = conn.Close()
		return
	}
	switch a := first.Adopt; {
	case n.parentRank == n.rank:
		n.patience = a.Patience
		n.renew(a.Generation, a.Descendants)
		go n.keepTime(n.beatBothWays)
	case a.Generation > n.generation:
		n.cancelJob()
		n.gone, n.blocked = nil, nil
		n.renew(a.Generation, a.Descendants)
	default:
		n.block([]int32{n.parentRank})
	}
	n.leaveParent()
	parent := newPeer()
	n.parent, n.parentRank, n.unheard = parent, conn.Hello.From, 0
	n.passed = 0 // the old parent may have taken news with it
	n.pass(Report{Lost: n.lost})
	n.mu.Unlock()

	go parent.write(conn, 2*n.patience.Silence)
	listen(parent, conn, func(c command) { n.obey(parent, c) }, func(error) { n.orphan(parent) })
}

func (n *Node) accepts(parent int32, a *adoption) bool {
	if a == nil || a.Patience.Silence < time.Millisecond || n.ended || a.Generation < n.generation {
		return false
	}
	// Ancestors have lower ranks the higher they stand, and within one tree only a higher one may take over.
	return a.Generation > n.generation || parent < n.parentRank && !slices.Contains(n.blocked, parent)
}

// block keeps ancestors that were given up from taking anybody below. One that wakes
// finds its children gone, and would otherwise adopt theirs.
func (n *Node) block(ranks []int32) {
	n.blocked = append(n.blocked, ranks...)
	n.broadcast(command{Block: ranks})
}

func (n *Node) leaveParent() {
	if n.parent != nil {
		n.parent.hangUp()
		n.parent = nil
	}
}

func (n *Node) obey(from *peer, c command) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if from != n.parent {
		return
	}
	n.unheard = 0
	switch {
	case c.Exit != nil:
		n.finish(*c.Exit)
	case c.Block != nil:
		n.block(c.Block)
	case c.Cancel != 0 && c.Cancel == n.order.Number:
		n.cancelJob()
		n.cancel()
	case c.Order != nil && c.Order.Number > n.order.Number:
		n.begin(*c.Order)
	}
}

// begin passes an order on, and makes a job of the rank's own part in it.
func (n *Node) begin(order Order) {
	n.cancelJob()
	n.start(order)
	parts := n.order.Parts
	if len(parts) == 0 || parts[0].Rank != n.rank {
		return
	}
	job := Job{Number: order.Number, Body: order.Body, Part: parts[0].Body}
	job.Context, n.cancelJob = context.WithCancel(context.Background())
	select {
	case <-n.Jobs:
	default:
	}
	n.Jobs <- job
}

// orphan leaves a parent whose connection has ended. The rank then waits for a new one while the launcher exists.
func (n *Node) orphan(parent *peer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if parent != n.parent {
		return
	}
	n.leaveParent()
	go n.watchLauncher(n.parentRank == Launcher)
}

// watchLauncher ends the rank if the launcher is gone before it has a parent again. Only the
// launcher's own children ask at once, since all ranks are orphans for a moment when the tree is built anew.
func (n *Node) watchLauncher(atOnce bool) {
	if !atOnce {
		time.Sleep(n.tick())
	}
	for ; n.isOrphan(); time.Sleep(n.tick()) {
		if !n.alive() {
			n.Quit(Exit{Reason: "the launcher is gone"})
		}
	}
}

func (n *Node) isOrphan() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.parent == nil && !n.ended
}

// beatsInSilence is how many heartbeats a node sends, if ticks allow, in the time after which it would be lost.
const beatsInSilence = 8

func (n *Node) beatBothWays() {
	n.beat()
	if n.parent != nil {
		n.parent.quiet++
		if n.parent.quiet > max(n.silentTicks()/beatsInSilence, 1) {
			n.report(Report{})
			n.parent.quiet = 1
		}
	}
	// The launcher notices a loss a silence late, and readmits ranks only between two steps.
	patience := n.patience.Grace + max(6*n.patience.Silence, 30*time.Second)
	n.unheard++
	if n.unheard > int(patience/n.tick()) {
		n.finish(Exit{Reason: "nothing has been heard from the launcher"})
	}
}

func (n *Node) finish(exit Exit) {
	if n.ended {
		return
	}
	n.cancelJob()
	n.Exit = exit
	wait := n.end(exit)
	n.leaveParent()
	go func() {
		wait()
		close(n.Done)
	}()
}

// Quit ends this rank and those below it.
func (n *Node) Quit(exit Exit) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finish(exit)
}

// Reply answers a job. An urgent reply does not wait for the other ranks'.
func (n *Node) Reply(job Job, body []byte, urgent bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.take(Report{Order: job.Number, Replies: []Part{{Rank: n.rank, Body: body}}, Urgent: urgent})
}

// AskToStop tells the launcher that the run should end.
func (n *Node) AskToStop(reason string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.take(Report{Stop: reason})
}
