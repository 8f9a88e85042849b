package partner

import (
	"context"
	"net"
	"time"

	"linktest/internal/run/control"
)

// connections is the TCP side of a channel. If both partners dial at once it has two, and each carries every note.
type connections struct {
	attached   []connection
	timer      *time.Timer // until this side dials
	cancelDial func()      // set once it has
	dialError  error
}

type connection struct {
	*control.Conn
	outbox chan []byte // closed after this side's last note
}

// connectAfter makes this side dial after a delay, unless there is a connection by then.
// A later call can only make it dial at once.
func (c *Channel) connectAfter(delay time.Duration) {
	switch {
	case c.timer == nil:
		c.timer = time.AfterFunc(delay, c.dial)
	case delay == 0:
		c.timer.Reset(0)
	}
}

func (c *Channel) dial() {
	c.box.mu.Lock()
	defer c.box.mu.Unlock()
	dialled := c.cancelDial != nil
	if dialled || c.closed || len(c.attached) > 0 || !c.address.IsValid() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.cancelDial = cancel
	go c.connect(ctx, c.address.String())
}

func (c *Channel) connect(ctx context.Context, address string) {
	conn, err := c.box.network.Persist(ctx, address, c.hello)
	c.box.mu.Lock()
	defer c.box.mu.Unlock()
	switch {
	case err == nil:
		c.attach(conn)
	case len(c.attached) == 0:
		c.dialError = err
		c.end(true)
	}
}

func (c *Channel) stopConnecting() {
	if c.timer != nil {
		c.timer.Stop()
	}
	if c.cancelDial != nil {
		c.cancelDial()
	}
}

// attach repeats this side's notes on a connection, and reads the partner's from it.
func (c *Channel) attach(conn *control.Conn) {
	attached := connection{Conn: conn, outbox: make(chan []byte, maxNotes)}
	for _, body := range c.sent {
		attached.outbox <- body
	}
	if c.closed {
		close(attached.outbox)
	}
	c.attached = append(c.attached, attached)
	go attached.write()
	go c.read(attached)
}

// write leaves the closing to the reader: with input unread, it would reset the connection and could lose the last note.
func (c connection) write() {
	for body := range c.outbox {
		_ = c.Send(body) // a broken connection shows in the reading
	}
	if tcp, ok := c.Conn.Conn.(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
}

// read ends when the partner has closed its channel or died, and so needs no further note.
func (c *Channel) read(conn connection) {
	defer conn.reset()
	for number := 0; ; number++ {
		n, err := conn.next()
		c.box.mu.Lock()
		if err != nil {
			c.end(true)
			c.box.mu.Unlock()
			return
		}
		c.receive(number, n)
		c.box.mu.Unlock()
	}
}

func (c connection) next() (Note, error) {
	var body []byte
	if err := c.Receive(&body); err != nil {
		return Note{}, err
	}
	return decodeNote(body)
}

// reset ends a connection at once, which keeps a port from lying in TIME_WAIT.
func (c connection) reset() {
	if tcp, ok := c.Conn.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}

// hangUp frees what the channel of an earlier order still holds.
func (c *Channel) hangUp() {
	for _, attached := range c.attached {
		_ = attached.Close()
		if !c.closed {
			close(attached.outbox)
		}
	}
	c.closed = true
}
