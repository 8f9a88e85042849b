package control

import "time"

// peer is a tree node's connection to its parent or a child. Sending never
// blocks the node, however frozen the other side is.
type peer struct {
	outbox chan any
	done   chan struct{} // closed when the connection has ended
	prompt bool          // written before the outbox is closed
	missed int           // ticks since it was last heard
	quiet  int           // ticks since it was last sent anything
}

func newPeer() *peer { return &peer{outbox: make(chan any, 32), done: make(chan struct{})} }

// send queues a message. One that finds the queue full is for a peer that has
// stopped reading, which its silence will soon show.
func (p *peer) send(message any) {
	p.quiet = 0
	select {
	case p.outbox <- message:
	default:
	}
}

// close ends the connection once what is queued has been written.
func (p *peer) close() { close(p.outbox) }

// hangUp is close for the side that has had the last word, and need not wait for the other.
func (p *peer) hangUp() {
	p.prompt = true
	p.close()
}

// write empties the outbox into conn and then closes it.
func (p *peer) write(conn *Conn, patience time.Duration) {
	defer conn.Close()
	for message := range p.outbox {
		_ = conn.SetWriteDeadline(time.Now().Add(patience))
		if conn.Send(message) != nil {
			return
		}
	}
	if p.prompt {
		return
	}
	// Closing with unread input would reset the connection and could lose the last message.
	select {
	case <-p.done:
	case <-time.After(patience):
	}
}

// listen passes conn's messages to deliver, then its final error to ended.
func listen[T any](p *peer, conn *Conn, deliver func(T), ended func(error)) {
	for {
		var message T
		if err := conn.Receive(&message); err != nil {
			close(p.done)
			ended(err)
			return
		}
		deliver(message)
	}
}
