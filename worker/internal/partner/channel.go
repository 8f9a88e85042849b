package partner

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"linktest/internal/run/control"
)

// A leader connects once a meeting has lasted about as long as TCP would wait before it resends,
// or a small part of the time-out if that is less.
const (
	longestDelay    = 250 * time.Millisecond
	delaysInTimeout = 16
)

// Channel is one side's view of a meeting's notes.
type Channel struct {
	// Notes delivers the partner's notes, in order. It is closed after the outcome, or when the partner is gone.
	Notes <-chan Note

	box     *Mailbox
	hello   control.Hello // towards the partner
	meeting Meeting
	address netip.AddrPort // the partner's; a follower learns it from a datagram
	opened  time.Time

	sent     [][]byte
	notes    chan Note
	received int
	ended    bool // notes is closed
	failed   bool // the partner has, or is gone
	closed   bool

	connections
}

func newChannel(box *Mailbox, hello control.Hello) *Channel {
	notes := make(chan Note, maxNotes)
	return &Channel{Notes: notes, notes: notes, box: box, hello: hello}
}

func (c *Channel) leads() bool { return c.meeting.Address != "" }

// delay is how long the meeting does without a connection.
func (c *Channel) delay() time.Duration { return min(longestDelay, c.meeting.Timeout/delaysInTimeout) }

func (c *Channel) open(m Meeting) {
	c.meeting = m
	c.opened = time.Now()
	if c.failed {
		m.Abort()
	}
	if !c.leads() {
		return
	}
	c.address, _ = netip.ParseAddrPort(m.Address) // the launcher made it from one
	// Meetings that follow each other are alike, and connecting in the middle of one would disturb its cell.
	if m.NoDatagrams || c.box.lasted {
		c.connectAfter(0)
	}
}

// Send passes a note to the partner. A follower sends none before it has the leader's first.
func (c *Channel) Send(n Note) {
	body := n.encode()
	c.box.mu.Lock()
	defer c.box.mu.Unlock()
	if c.address.IsValid() && !c.meeting.NoDatagrams {
		c.box.datagrams.Send(c.address, control.Datagram{Hello: c.hello, Number: uint8(len(c.sent)), Body: body})
	}
	c.sent = append(c.sent, body)
	for _, attached := range c.attached {
		attached.outbox <- body
	}
	switch {
	case len(body) > control.MaxDatagram:
		c.connectAfter(0)
	case c.leads():
		c.connectAfter(c.delay())
	default: // the leader goes first, unless it has died
		c.connectAfter(2 * c.delay())
	}
}

// receive takes the note of that number, unless it is a repeat or one before it is missing.
func (c *Channel) receive(number int, n Note) {
	if c.ended || number != c.received || number >= maxNotes {
		return
	}
	c.received++
	c.notes <- n
	if n.Outcome != nil {
		c.end(n.Outcome.Failure != nil)
	}
}

// end notes that the partner will say no more.
func (c *Channel) end(failed bool) {
	if c.ended {
		return
	}
	c.ended = true
	c.failed = failed
	close(c.notes)
	if failed && c.meeting.Abort != nil {
		c.meeting.Abort()
	}
}

// Connected reports whether a connection was made, which proves that the management network worked both ways.
func (c *Channel) Connected() bool {
	c.box.mu.Lock()
	defer c.box.mu.Unlock()
	return len(c.attached) > 0
}

// Silence says why no note has come.
func (c *Channel) Silence() error {
	c.box.mu.Lock()
	defer c.box.mu.Unlock()
	switch {
	case c.dialError != nil:
		return c.dialError
	case c.leads() && len(c.attached) == 0:
		return fmt.Errorf("no answer from %s; %s", c.meeting.Address, control.FirewallAdvice)
	}
	return errors.New("it sent no offer")
}

// Close ends the meeting for this side. Settled says that the partner is known to have all notes.
// If not, it can still fetch them by connecting.
func (c *Channel) Close(settled bool) {
	c.box.mu.Lock()
	defer c.box.mu.Unlock()
	c.closed = true
	c.box.lasted = time.Since(c.opened) > c.delay()
	c.stopConnecting()
	for _, attached := range c.attached {
		if settled {
			attached.reset()
		}
		close(attached.outbox)
	}
}
