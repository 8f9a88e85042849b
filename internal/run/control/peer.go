package control

import (
	"sync"
	"time"

	"linktest/internal/base/awake"
)

// peer is a tree node's connection to its parent or a child. Sending never blocks the node and
// drops nothing. What waits for a frozen peer is bounded by the time until it is given up.
type peer struct {
	done   chan struct{} // closed when the connection has ended
	missed int           // ticks since it was last heard
	quiet  int           // ticks since it was last sent anything

	mu      sync.Mutex
	changed sync.Cond
	outbox  []any
	closed  bool
	prompt  bool // the connection ends without waiting for the other side
}

func newPeer() *peer {
	p := &peer{done: make(chan struct{})}
	p.changed.L = &p.mu
	return p
}

func (p *peer) send(message any) {
	p.quiet = 0
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outbox = append(p.outbox, message)
	p.changed.Signal()
}

// close ends the connection once what is queued has been written, and the other side has ended it too.
func (p *peer) close() { p.end(false) }

// hangUp is close for when it does not matter whether the last messages arrive.
func (p *peer) hangUp() { p.end(true) }

func (p *peer) end(prompt bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed, p.prompt = true, prompt
	p.changed.Signal()
}

// next waits for messages to write. It returns none once the peer is closed.
func (p *peer) next() (messages []any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.outbox) == 0 && !p.closed {
		p.changed.Wait()
	}
	messages, p.outbox = p.outbox, nil
	return messages
}

// write empties the outbox into conn and then closes it.
func (p *peer) write(conn *Conn, patience time.Duration) {
	defer conn.Close()
	for messages := p.next(); messages != nil; messages = p.next() {
		for _, message := range messages {
			stop := awake.AfterFunc(patience, func() { _ = conn.Close() })
			err := conn.Send(message)
			stop()
			if err != nil {
				return
			}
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
