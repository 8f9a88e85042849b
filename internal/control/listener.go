package control

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// handshakeTime is generous because a thousand ranks may be starting on one host.
const handshakeTime = time.Minute

// Listen opens a TCP port of the kernel's choice. An empty host means every address.
func Listen(host string) (net.Listener, error) {
	config := net.ListenConfig{KeepAlive: -1, Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			// A connection that sends nothing stays with the kernel, where it costs us no descriptor.
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 30)
		})
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", net.JoinHostPort(host, "0"))
}

// Serve hands each connection that proves the secret to handle, until the listener
// is closed. Of the others at most `waiting` are open at a time: a further one ends the
// oldest, so strangers can neither use up descriptors nor hold the door shut.
func (n Network) Serve(listener net.Listener, rank, waiting int, handle func(*Conn)) {
	var mu sync.Mutex
	var unproven []net.Conn
	for {
		raw, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		mu.Lock()
		if len(unproven) == waiting {
			_ = unproven[0].Close()
			unproven = slices.Delete(unproven, 0, 1)
		}
		unproven = append(unproven, raw)
		mu.Unlock()
		go func() {
			_ = raw.SetDeadline(time.Now().Add(handshakeTime))
			conn, err := admit(raw, n.Secret, int32(rank))
			mu.Lock()
			unproven = slices.DeleteFunc(unproven, func(c net.Conn) bool { return c == raw })
			mu.Unlock()
			if err != nil || raw.SetDeadline(time.Time{}) != nil {
				_ = raw.Close()
				return
			}
			handle(conn)
		}()
	}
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
