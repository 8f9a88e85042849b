package rank

import (
	"context"
	"errors"
	"sync"

	"linktest/internal/run/control"
)

// inbox holds the connections of partners until the rank is ready for them: a peer
// may have its order first.
type inbox struct {
	mu      sync.Mutex
	waiting map[control.Hello]*control.Conn
	arrived chan struct{} // is closed and replaced with each connection
}

func newInbox() *inbox {
	return &inbox{waiting: map[control.Hello]*control.Conn{}, arrived: make(chan struct{})}
}

func (l *inbox) enter(conn *control.Conn) {
	l.mu.Lock()
	if earlier := l.waiting[conn.Hello]; earlier != nil {
		_ = earlier.Close()
	}
	l.waiting[conn.Hello] = conn
	close(l.arrived)
	l.arrived = make(chan struct{})
	l.mu.Unlock()
}

// await returns the connection that opens with hello, and drops those of earlier orders.
// Several may wait at once.
func (l *inbox) await(ctx context.Context, hello control.Hello) (*control.Conn, error) {
	for {
		l.mu.Lock()
		conn, arrived := l.waiting[hello], l.arrived
		delete(l.waiting, hello)
		for other, stale := range l.waiting {
			if other.Order < hello.Order {
				_ = stale.Close()
				delete(l.waiting, other)
			}
		}
		l.mu.Unlock()
		if conn != nil {
			return conn, nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return nil, errors.New("it did not call")
		}
	}
}

// reach returns the connection to a peer in an order. The rank that has the other's address calls.
func (r *rank) reach(ctx context.Context, order uint64, peer int32, address string) (*control.Conn, error) {
	if address == "" {
		return r.inbox.await(ctx, control.Hello{Purpose: control.Meet, From: peer, To: r.number, Order: order})
	}
	hello := control.Hello{Purpose: control.Meet, From: r.number, To: peer, Order: order}
	return r.network.Persist(ctx, address, hello)
}
