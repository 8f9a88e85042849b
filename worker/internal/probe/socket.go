package probe

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"linktest/kernels"
)

// flowsAtOnce keeps a rank's probes below the burst of 6 that Linux routers answer.
const flowsAtOnce = 4

// eachFlow probes a few flows at a time.
func eachFlow[T any](flows []kernels.Flow, probe func(kernels.Flow) T) []T {
	found := make([]T, len(flows))
	turns := make(chan struct{}, flowsAtOnce)
	var group sync.WaitGroup
	for i, flow := range flows {
		turns <- struct{}{}
		group.Go(func() {
			found[i] = probe(flow)
			<-turns
		})
	}
	group.Wait()
	return found
}

// socket sends packets that routers cannot tell from those of a flow.
type socket struct {
	fd   int
	flow kernels.Flow
	zone int // the interface of a link-local address
}

// open returns a non-blocking socket on the flow's source. One that sends first is tied to the interface.
func (list Interfaces) open(flow kernels.Flow, sendsFirst bool) (socket, error) {
	family, kind := unix.AF_INET, unix.SOCK_STREAM
	if flow.Source.Addr().Is6() {
		family = unix.AF_INET6
	}
	if flow.Protocol == unix.IPPROTO_UDP {
		kind = unix.SOCK_DGRAM
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return socket{}, err
	}
	holder := list.holder(flow.Source.Addr())
	s := socket{fd, flow, holder.Index}
	// These are the options of the transport's own sockets. A kernel that refuses one refused it there too.
	_ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_AUTOFLOWLABEL, 0)
	if sendsFirst && flow.Source.Addr() != flow.Destination.Addr() && list.Bindable(flow.Source.Addr()) {
		_ = unix.BindToDevice(fd, holder.Name)
	}
	// Flows to different partners may have the same source port.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	if err := unix.Bind(fd, s.address(flow.Source)); err != nil {
		s.close()
		return socket{}, fmt.Errorf("bind to %v: %w", flow.Source, err)
	}
	return s, nil
}

func (s socket) close() { _ = unix.Close(s.fd) }

func (s socket) address(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port()), ZoneId: uint32(s.zone)}
}

// setIP sets an option of the socket's version of IP.
func (s socket) setIP(v4, v6, value int) error {
	if s.flow.Source.Addr().Is4() {
		return unix.SetsockoptInt(s.fd, unix.IPPROTO_IP, v4, value)
	}
	return unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, v6, value)
}

// connect starts to connect to the flow's destination.
func (s socket) connect() error {
	err := unix.Connect(s.fd, s.address(s.flow.Destination))
	if errors.Is(err, unix.EINPROGRESS) {
		return nil
	}
	return err
}

// await reports whether one of the events, or an error, came in time.
func (s socket) await(events int16, patience time.Duration) bool {
	for end := time.Now().Add(patience); ; {
		left := max(time.Until(end), 0)
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: events}}, int(left.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// takeError returns and clears the socket's error.
func (s socket) takeError() error {
	code, err := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ERROR)
	if code != 0 {
		return unix.Errno(code)
	}
	return err
}
