package partner

import (
	"net/netip"
	"sync"
	"time"

	"linktest/internal/run/control"
)

// Mailbox holds a rank's channels. Notes may arrive before the rank has its order, and be asked for after it has replied.
type Mailbox struct {
	network   control.Network
	datagrams *control.DatagramPort
	rank      int32

	mu       sync.Mutex // also guards the channels
	order    uint64     // the latest for which a channel was opened
	channels map[key]*Channel
	lasted   bool // the last meeting was long enough to get a connection
}

type key struct {
	order   uint64
	partner int32
}

// NewMailbox returns the mailbox of a rank.
func NewMailbox(network control.Network, datagrams *control.DatagramPort, rank int32) *Mailbox {
	return &Mailbox{network: network, datagrams: datagrams, rank: rank, channels: map[key]*Channel{}}
}

// Meeting says how to open a channel.
type Meeting struct {
	Order   uint64
	Partner int32
	Address string        // the partner's, which only the leader is given
	Timeout time.Duration // the run's

	NoDatagrams bool   // a connection alone carries the notes
	Abort       func() // is called when the partner has failed or died
}

// Open returns the channel of a meeting, and forgets those of earlier orders.
func (b *Mailbox) Open(m Meeting) *Channel {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.order = m.Order
	for k, stale := range b.channels {
		if k.order < m.Order {
			stale.hangUp()
			delete(b.channels, k)
		}
	}
	c := b.channel(m.Order, m.Partner)
	c.open(m)
	return c
}

func (b *Mailbox) channel(order uint64, partner int32) *Channel {
	k := key{order, partner}
	if b.channels[k] == nil {
		b.channels[k] = newChannel(b, control.Hello{Purpose: control.Meet, From: b.rank, To: partner, Order: order})
	}
	return b.channels[k]
}

// TakeDatagram takes a datagram whose purpose is Meet.
func (b *Mailbox) TakeDatagram(d control.Datagram, from netip.AddrPort) {
	n, err := decodeNote(d.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil || d.Hello.Order < b.order {
		return
	}
	c := b.channel(d.Hello.Order, d.Hello.From)
	if !c.address.IsValid() {
		c.address = from
	}
	c.receive(int(d.Number), n)
}

// TakeConnection takes a connection whose purpose is Meet.
func (b *Mailbox) TakeConnection(conn *control.Conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if conn.Hello.Order < b.order {
		_ = conn.Close()
		return
	}
	b.channel(conn.Hello.Order, conn.Hello.From).attach(conn)
}
