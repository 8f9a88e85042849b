package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// handshakeTime is generous because a thousand ranks may be starting on one host.
const handshakeTime = time.Minute

// Ports is a range of TCP ports. Its zero value leaves the choice to the kernel.
type Ports struct{ Low, High uint16 }

// Listen opens the first port of a range that is free. An empty host means every address.
func Listen(host string, ports Ports) (net.Listener, error) {
	config := net.ListenConfig{KeepAlive: -1, Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			// A connection that sends nothing stays with the kernel, where it costs us no descriptor.
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 30)
		})
	}}
	config.SetMultipathTCP(false)
	try := func(port int) (net.Listener, error) {
		return config.Listen(context.Background(), "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	}
	if ports.Low == 0 {
		return try(0)
	}
	for port := int(ports.Low); port <= int(ports.High); port++ {
		listener, err := try(port)
		if !errors.Is(err, syscall.EADDRINUSE) {
			return listener, err
		}
	}
	return nil, fmt.Errorf("ports %d to %d are all in use; widen --port-range", ports.Low, ports.High)
}

// FirewallAdvice ends a message about a port that could not be reached.
const FirewallAdvice = "if that host is up, a firewall may block the port: open a range and give it as --port-range"

// withLikelyCause adds to an error of dialling what is probably behind it.
func withLikelyCause(ctx context.Context, address string, err error) error {
	var timeout net.Error
	switch {
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return fmt.Errorf("no answer from %s; %s", address, FirewallAdvice)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%w; the process has ended, or a firewall rejects the port (see --port-range)", err)
	case errors.Is(err, syscall.EHOSTUNREACH), errors.As(err, &timeout) && timeout.Timeout():
		return fmt.Errorf("%w; %s", err, FirewallAdvice)
	}
	return err
}

// Serve hands each connection that proves the secret to handle, until the listener is
// closed. At most `busy` are being admitted or handled at a time; further ones wait in the kernel.
func (n Network) Serve(listener net.Listener, rank, busy int, handle func(*Conn)) {
	slots := make(chan struct{}, busy)
	strangers := backlog{room: busy / 2}
	for {
		slots <- struct{}{}
		raw, err := listener.Accept()
		if err != nil {
			if <-slots; errors.Is(err, net.ErrClosed) {
				return
			}
			time.Sleep(10 * time.Millisecond)
			continue
		}
		strangers.enter(raw)
		go func() {
			defer func() { <-slots }()
			_ = raw.SetDeadline(time.Now().Add(handshakeTime))
			conn, err := admit(raw, n.Secret, int32(rank), func() { strangers.leave(raw) })
			if err != nil || raw.SetDeadline(time.Time{}) != nil {
				strangers.leave(raw)
				_ = raw.Close()
				return
			}
			handle(conn)
		}()
	}
}

// backlog holds the connections that have not yet shown a valid Hello. When it is full a
// newcomer ends the oldest, so strangers can neither use up descriptors nor keep others out.
type backlog struct {
	mu      sync.Mutex
	room    int
	waiting []net.Conn
}

func (p *backlog) enter(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) >= p.room {
		// A rank's Hello comes with its connection, and only needs a moment to be read.
		p.mu.Unlock()
		time.Sleep(time.Millisecond)
		p.mu.Lock()
	}
	if len(p.waiting) >= p.room {
		_ = p.waiting[0].Close()
		p.waiting = slices.Delete(p.waiting, 0, 1)
	}
	p.waiting = append(p.waiting, conn)
}

func (p *backlog) leave(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = slices.DeleteFunc(p.waiting, func(c net.Conn) bool { return c == conn })
}

// Persist is Connect with further tries, as long as ctx lasts, for a connection
// that a busy listener dropped. A refusal is final: nobody listens there.
func (n Network) Persist(ctx context.Context, address string, hello Hello) (*Conn, error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		conn, err := n.Connect(ctx, address, hello)
		if err == nil || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errStranger) {
			return conn, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(pause):
		}
	}
}
