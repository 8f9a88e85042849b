package partner

import (
	"time"

	"linktest/internal/run/control"
)

// Channel is one side's view of a meeting's notes.
type Channel struct {
	// Notes delivers the partner's notes, in order. It is closed after the outcome, or when the partner is gone.
	Notes <-chan Note

	conn    *control.Conn
	timeout time.Duration
}

// Open takes over a connection. It calls abort once the partner has failed or is gone.
func Open(conn *control.Conn, timeout time.Duration, abort func()) *Channel {
	notes := make(chan Note, maxNotes)
	go func() {
		well := read(conn, notes)
		close(notes)
		if !well {
			abort()
		}
	}()
	return &Channel{Notes: notes, conn: conn, timeout: timeout}
}

// read passes on the partner's notes, and reports whether the last was an outcome without a failure.
func read(conn *control.Conn, notes chan<- Note) bool {
	for range maxNotes {
		var n Note
		if conn.Receive(&n) != nil {
			return false
		}
		notes <- n
		if n.Outcome != nil {
			return n.Outcome.Failure == nil
		}
	}
	return false
}

// Send passes a note to the partner. A broken connection shows in Notes.
func (c *Channel) Send(n Note) {
	_ = c.conn.SetWriteDeadline(time.Now().Add(c.timeout))
	_ = c.conn.Send(n)
}

// Close ends the meeting for this side. Settled says that the partner is known to have all notes.
func (c *Channel) Close(settled bool) {
	if settled {
		c.conn.Reset()
	} else {
		_ = c.conn.Close()
	}
}
