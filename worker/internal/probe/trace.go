package probe

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"linktest/internal/run/protocol"
	"linktest/kernels"
)

const (
	maxHops   = 12 // a fabric of three tiers has 5
	unlimited = 64 // a hop limit with which a probe arrives

	// maxSilent hops in a row end a trace, unless a probe without a limit arrives.
	maxSilent = 2

	// A hop is asked so often, and each wait is twice the one before. Switches answer from
	// their processor, in some milliseconds, and drop requests that come too fast.
	tries     = 3
	firstWait = 25 * time.Millisecond

	// unusedPort is the one to which traceroute sends, since no service has it.
	unusedPort = 33434
)

var errOldKernel = errors.New("the kernel does not tell which router answered a TCP probe; Linux 5.8 does")

// answer is what became of one probe.
type answer struct {
	router     netip.Addr // that dropped it
	final      bool       // not for its hop limit, but because the router knows no way on
	prohibited bool       // and that by a filter
	arrived    bool
}

func (a answer) silent() bool { return a == answer{} }

// Trace finds the routers that each flow crosses. When ctx ends it returns what it has.
func (list Interfaces) Trace(ctx context.Context, flows []kernels.Flow) []protocol.Traced {
	return eachFlow(flows, func(flow kernels.Flow) protocol.Traced {
		return trace(ctx, func(hops int) (answer, error) { return list.ask(flow, hops) })
	})
}

// trace asks one hop after the other. Silent hops at the end of a path that does not arrive are left out.
func trace(ctx context.Context, ask func(hops int) (answer, error)) (t protocol.Traced) {
	silent, arrives := 0, false
	for hops := 1; hops <= maxHops; hops++ {
		if ctx.Err() != nil {
			t.Problem = "tracing ran out of time"
			break
		}
		a, err := ask(hops)
		if err != nil {
			t.Problem = err.Error()
			break
		}
		if a.arrived {
			t.Arrived = true
			return t
		}
		if a.silent() {
			t.Routers = append(t.Routers, "")
			silent++
		} else if !a.final || !slices.Contains(t.Routers, a.router.String()) {
			t.Routers = append(t.Routers, a.router.String())
			silent = 0
		}
		if silent == maxSilent && !arrives {
			whole, _ := ask(unlimited)
			arrives = whole.arrived
		}
		if a.final || silent == maxSilent && !arrives {
			break
		}
	}
	t.Routers = t.Routers[:len(t.Routers)-silent]
	return t
}

// ask sends probes with a hop limit until one is answered.
func (list Interfaces) ask(flow kernels.Flow, hops int) (a answer, err error) {
	for try := 0; try < tries && a.silent() && err == nil; try++ {
		wait := firstWait << try
		if flow.Protocol == unix.IPPROTO_UDP && hops > 1 {
			// A RoCE adapter would swallow the probe and count it as damaged. Equal paths are
			// equally long, so a probe to another port shows whether this limit reaches the host.
			aside := flow
			aside.Destination = netip.AddrPortFrom(flow.Destination.Addr(), unusedPort)
			a, err = list.send(aside, hops, wait)
			if a.arrived || err != nil {
				break
			}
			if hops == unlimited {
				continue
			}
		}
		a, err = list.send(flow, hops, wait)
	}
	return a, err
}

// send sends one probe: a TCP SYN, or an empty datagram.
func (list Interfaces) send(flow kernels.Flow, hops int, wait time.Duration) (answer, error) {
	s, err := list.open(flow, true)
	if err != nil {
		return answer{}, err
	}
	defer s.close()
	err = errors.Join(s.setIP(unix.IP_TTL, unix.IPV6_UNICAST_HOPS, hops),
		s.setIP(unix.IP_RECVERR, unix.IPV6_RECVERR, 1))
	if err == nil {
		err = s.connect()
	}
	events := int16(unix.POLLOUT)
	if err == nil && flow.Protocol == unix.IPPROTO_UDP {
		events = unix.POLLERR
		err = s.sendDatagram()
	}
	if err != nil || !s.await(events, wait) {
		return answer{}, err
	}
	a := s.readICMP()
	if !a.silent() {
		return a, nil
	}
	err = s.takeError()
	switch {
	case err == nil, errors.Is(err, unix.ECONNREFUSED):
		return answer{arrived: true}, nil
	case errors.Is(err, unix.EHOSTUNREACH):
		return answer{}, errOldKernel
	}
	return answer{}, err
}

// The codes of "destination unreachable" that filters send: "port unreachable", and those that say "prohibited".
var prohibitedCodes4, prohibitedCodes6 = []byte{3, 9, 10, 13}, []byte{1, 4, 5, 6}

// readICMP takes a router's answer from the socket's error queue.
func (s socket) readICMP() answer {
	// The message is a struct sock_extended_err and the sender's struct sockaddr_in or sockaddr_in6.
	const (
		originAt, typeAt           = 4, 5
		codeAt                     = 6
		v4At, v6At                 = 16 + 4, 16 + 8
		expired4                   = 11 // the ICMP types for a hop limit that ran out
		expired6                   = 3
		unreachable4, unreachable6 = 3, 1
	)
	control := make([]byte, 512)
	_, n, _, _, err := unix.Recvmsg(s.fd, make([]byte, 1), control, unix.MSG_ERRQUEUE)
	if err != nil {
		return answer{}
	}
	messages, _ := unix.ParseSocketControlMessage(control[:n])
	var a answer
	for _, m := range messages {
		switch data := m.Data; {
		case len(data) >= v4At+4 && data[originAt] == unix.SO_EE_ORIGIN_ICMP:
			a = answer{router: netip.AddrFrom4([4]byte(data[v4At:])), final: data[typeAt] != expired4}
			a.prohibited = data[typeAt] == unreachable4 && slices.Contains(prohibitedCodes4, data[codeAt])
		case len(data) >= v6At+16 && data[originAt] == unix.SO_EE_ORIGIN_ICMP6:
			a = answer{router: netip.AddrFrom16([16]byte(data[v6At:])), final: data[typeAt] != expired6}
			a.prohibited = data[typeAt] == unreachable6 && slices.Contains(prohibitedCodes6, data[codeAt])
		}
	}
	if a.router == s.flow.Destination.Addr() {
		return answer{arrived: true}
	}
	return a
}
