package probe

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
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
	// their processor, in some milliseconds.
	tries     = 3
	firstWait = 25 * time.Millisecond

	// pace is the pause before silent hops are asked again. After a burst of six, Linux answers a host once a second.
	pace = time.Second

	// So many of the flows are tested for keeping their path, each with so many further probes.
	repeatedFlows, repeats = 2, 2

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

// sender sends one probe along a flow, with a traffic class and a hop limit.
type sender func(flow kernels.Flow, class, hops int, wait time.Duration) (answer, error)

// Trace finds the routers that each flow crosses. Class is the traffic class of those that are RoCE.
// When ctx ends it returns what it has.
func (list Interfaces) Trace(ctx context.Context, flows []kernels.Flow, class int) []protocol.Traced {
	return (&tracer{send: list.send, class: class}).traceAll(ctx, flows)
}

// tracer remembers answers, since switches give few.
type tracer struct {
	send    sender
	class   int
	answers sync.Map     // by question
	learned atomic.Int32 // how many
}

type question struct {
	flow kernels.Flow
	hops int
}

// traceAll goes over the flows once a second, while that fills gaps.
func (t *tracer) traceAll(ctx context.Context, flows []kernels.Flow) []protocol.Traced {
	varies := eachFlow(flows[:min(len(flows), repeatedFlows)], t.varies)
	traceEach := func(tries int) []protocol.Traced {
		return eachFlow(flows, func(flow kernels.Flow) protocol.Traced {
			return trace(ctx, func(hops int) (answer, error) { return t.recall(flow, hops, tries) })
		})
	}
	hasGap := func(path protocol.Traced) bool { return !path.Arrived || slices.Contains(path.Routers, "") }
	paths := traceEach(tries)
	for before := int32(-1); slices.ContainsFunc(paths, hasGap) && t.learned.Load() > before; {
		before = t.learned.Load()
		select {
		case <-ctx.Done():
		case <-time.After(pace):
		}
		again := traceEach(tries - 1)
		if ctx.Err() != nil {
			break
		}
		paths = again
	}
	for i, flow := range flows {
		paths[i].Varies = i < len(varies) && varies[i]
		if !paths[i].Arrived && paths[i].Problem == "" && t.classOf(flow) != 0 && ctx.Err() == nil {
			paths[i].ClassStalls = t.passesWithoutClass(flow, len(paths[i].Routers)+1)
		}
	}
	return paths
}

// passesWithoutClass reports whether a probe in class 0 reaches a hop.
func (t *tracer) passesWithoutClass(flow kernels.Flow, hop int) bool {
	a, _ := (&tracer{send: t.send}).ask(flow, hop, 1)
	return !a.silent() && !a.final
}

// varies reports whether probes of one flow meet different routers after the first.
func (t *tracer) varies(flow kernels.Flow) bool {
	const hop = 2
	first, _ := t.recall(flow, hop, 1)
	for i := 0; i < repeats && first.router.IsValid(); i++ {
		next, _ := t.ask(flow, hop, 1)
		if next.router.IsValid() && next.router != first.router {
			return true
		}
	}
	return false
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

// recall asks what has not been answered before. All flows from an address have the same first router.
func (t *tracer) recall(flow kernels.Flow, hops, tries int) (answer, error) {
	q := question{flow, hops}
	if hops == 1 {
		q.flow = kernels.Flow{Source: netip.AddrPortFrom(flow.Source.Addr(), 0)}
	}
	if known, found := t.answers.Load(q); found {
		return known.(answer), nil
	}
	a, err := t.ask(flow, hops, tries)
	if !a.silent() && (hops > 1 || !a.final && !a.arrived) {
		t.answers.Store(q, a)
		t.learned.Add(1)
	}
	return a, err
}

// ask sends probes with a hop limit until one is answered.
func (t *tracer) ask(flow kernels.Flow, hops, tries int) (a answer, err error) {
	if flow.Protocol == unix.IPPROTO_UDP && hops > 1 && flow != aside(flow) {
		// A RoCE adapter would swallow the probe and count it as damaged. Equal paths are
		// equally long, so a probe to another port shows whether this limit reaches the host.
		a, err = t.recall(aside(flow), hops, tries)
		if a.arrived || err != nil || hops == unlimited {
			return a, err
		}
		a = answer{}
	}
	for try := 0; try < tries && a.silent() && err == nil; try++ {
		a, err = t.send(flow, t.classOf(flow), hops, firstWait<<try)
	}
	return a, err
}

// aside returns a flow between the same hosts, to a port that nothing listens on.
func aside(flow kernels.Flow) kernels.Flow {
	flow.Destination = netip.AddrPortFrom(flow.Destination.Addr(), unusedPort)
	return flow
}

func (t *tracer) classOf(flow kernels.Flow) int {
	if flow.Protocol == unix.IPPROTO_UDP {
		return t.class
	}
	return 0
}

// send sends one probe: a TCP SYN, or an empty datagram.
func (list Interfaces) send(flow kernels.Flow, class, hops int, wait time.Duration) (answer, error) {
	s, err := list.open(flow, true)
	if err != nil {
		return answer{}, err
	}
	defer s.close()
	err = errors.Join(s.setIP(unix.IP_TTL, unix.IPV6_UNICAST_HOPS, hops),
		s.setIP(unix.IP_TOS, unix.IPV6_TCLASS, class), s.setIP(unix.IP_RECVERR, unix.IPV6_RECVERR, 1))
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
