package probe

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"linktest/kernels"
	"linktest/results"
)

// Both waits are for the other host's kernel, which answers however busy its rank is.
const (
	firstDialWait = 100 * time.Millisecond // doubles with each of the tries
	ackWait       = 60 * time.Millisecond  // above the 40 ms for which Linux may delay an acknowledgement
)

// halfOpenTime is how long the other end's dial may hold a flow's ports, if the answer to it was lost.
// Linux lets go of them when it would have answered again, which is after 1 s and after 3 s.
const halfOpenTime = 2500 * time.Millisecond

// Listen opens the source ports of TCP flows, so that their other ends can Dial. It returns the function
// that closes them, and which flows it could serve. No connection is accepted: the kernel's answers suffice.
func (list Interfaces) Listen(flows []kernels.Flow) (stop func(), listening []bool) {
	open := map[netip.AddrPort]socket{}
	for _, flow := range flows {
		if _, has := open[flow.Source]; !has {
			s, err := list.listen(flow)
			if err == nil {
				open[flow.Source] = s
			}
		}
		_, has := open[flow.Source]
		listening = append(listening, has)
	}
	return func() {
		for _, s := range open {
			s.close()
		}
	}, listening
}

func (list Interfaces) listen(flow kernels.Flow) (socket, error) {
	s, err := list.open(flow, false)
	if err != nil {
		return s, err
	}
	err = unix.Listen(s.fd, unix.SOMAXCONN)
	if err != nil {
		s.close()
	}
	return s, err
}

// Dial connects along each flow, and finds the largest packet that passes. When ctx ends it returns what it has.
func (list Interfaces) Dial(ctx context.Context, flows []kernels.Flow) []results.Dial {
	return eachFlow(flows, func(flow kernels.Flow) results.Dial {
		if ctx.Err() != nil {
			return results.Dial{}
		}
		own, peer := flow.Source.Addr(), flow.Destination.Addr()
		if !list.isUp(own) {
			return results.Dial{Outcome: results.DialLinkDown}
		}
		s, outcome := list.dial(flow)
		released := time.Now().Add(halfOpenTime)
		for outcome == "" && ctx.Err() == nil && time.Now().Before(released) {
			time.Sleep(firstDialWait)
			s, outcome = list.dial(flow)
		}
		d := results.Dial{Outcome: outcome, Port: int(flow.Destination.Port()), Neighbour: list.neighbour(own, peer)}
		d.Via, d.Gateway = list.route(own, peer)
		if outcome != results.DialConnected {
			return d
		}
		full, headers := s.segmentSize()
		s.close()
		passed, dropped := largest(ctx, full, func(bytes int) bool { return list.passes(flow, bytes) })
		if passed > 0 {
			d.Passed = passed + headers
		}
		if dropped > 0 {
			d.Dropped = dropped + headers
		}
		return d
	})
}

// dial returns a socket, which is open only if it is connected.
func (list Interfaces) dial(flow kernels.Flow) (socket, results.DialOutcome) {
	for try := range tries {
		s, err := list.open(flow, true)
		if err != nil {
			return socket{}, ""
		}
		outcome := s.dial(firstDialWait << try)
		if outcome == results.DialConnected {
			return s, outcome
		}
		s.close()
		if outcome != results.DialUnanswered {
			return socket{}, outcome
		}
	}
	return socket{}, results.DialUnanswered
}

func (s socket) dial(wait time.Duration) results.DialOutcome {
	err := errors.Join(s.setIP(unix.IP_RECVERR, unix.IPV6_RECVERR, 1), s.connect())
	if err == nil && !s.await(unix.POLLOUT, wait) {
		return results.DialUnanswered
	}
	var icmp answer
	if err == nil {
		icmp, err = s.readICMP(), s.takeError()
	}
	switch {
	case icmp.arrived, icmp.prohibited, errors.Is(err, unix.ECONNREFUSED):
		return results.DialRejected
	case !icmp.silent(), errors.Is(err, unix.EHOSTUNREACH), errors.Is(err, unix.ENETUNREACH):
		return results.DialUnreachable
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES):
		return results.DialForbidden
	case err != nil:
		return ""
	}
	return results.DialConnected
}

// segmentSize returns the data in a full packet of a connection, and the headers that come on top.
func (s socket) segmentSize() (data, headers int) {
	const (
		ip4, ip6, tcp = 20, 40, 20
		timestamps    = 12
		hasTimestamps = 1 // TCPI_OPT_TIMESTAMPS
	)
	info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0, 0
	}
	headers = ip4 + tcp
	if s.flow.Source.Addr().Is6() {
		headers = ip6 + tcp
	}
	if info.Options&hasTimestamps != 0 {
		headers += timestamps
	}
	return int(info.Snd_mss), headers
}

// largest finds by bisection the most bytes, up to full, that pass, and the fewest that do not.
// Either may be 0 for none.
func largest(ctx context.Context, full int, passes func(bytes int) bool) (passed, dropped int) {
	if full == 0 || passes(full) {
		return full, 0
	}
	dropped = full
	for dropped-passed > 1 && ctx.Err() == nil {
		middle := (passed + dropped) / 2
		if passes(middle) {
			passed = middle
		} else {
			dropped = middle
		}
	}
	// A path that only lost a few packets must not look like one that drops all above a size.
	if passes(full) {
		return full, 0
	}
	return passed, dropped
}

// passes sends one packet of so many bytes of data, twice if need be. A lost
// packet would hold up all that follow, so each has a connection of its own.
func (list Interfaces) passes(flow kernels.Flow, bytes int) bool {
	for range 2 {
		s, outcome := list.dial(flow)
		if outcome != results.DialConnected {
			return false
		}
		acknowledged := s.deliver(bytes)
		s.close()
		if acknowledged {
			return true
		}
	}
	return false
}

func (s socket) deliver(bytes int) bool {
	if unix.Send(s.fd, make([]byte, bytes), unix.MSG_NOSIGNAL) != nil {
		return false
	}
	for end := time.Now().Add(ackWait); ; time.Sleep(time.Millisecond) {
		late := time.Now().After(end)
		waiting, err := unix.IoctlGetInt(s.fd, unix.SIOCOUTQ)
		if err != nil || waiting == 0 || late {
			return err == nil && waiting == 0
		}
	}
}
