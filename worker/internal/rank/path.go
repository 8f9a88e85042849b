package rank

import (
	"context"
	"net/netip"

	"linktest/cgo"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/probe"
)

// paths is what a rank needs in order to look at the paths of its flows.
type paths struct {
	interfaces    probe.Interfaces
	address       netip.Addr // on the network under test
	class         int        // of RoCE's packets
	ports         control.Ports
	stopListening func()
}

// useNetwork reads the host's interfaces, and tells the transports how to use them.
func (r *rank) useNetwork(config *cgo.Config) {
	r.paths.interfaces = probe.ReadInterfaces()
	r.paths.address, r.paths.class = config.Address, config.Verbs.TrafficClass
	config.LowPort, config.HighPort = r.paths.ports.Low, r.paths.ports.High
	config.BindInterface = r.paths.interfaces.Bindable(config.Address)
}

// carried describes a link by its flow.
func (r *rank) carried(flow kernels.Flow, labelled bool, label uint32, failed bool) protocol.Carried {
	if !labelled {
		return protocol.Carried{}
	}
	c := protocol.Carried{Label: label, Routed: r.paths.interfaces.Routed(flow.Source.Addr(), flow.Destination.Addr())}
	if c.Routed || failed {
		c.Flow = &flow
	}
	return c
}

// sentSince returns what a link has sent between two counts.
func sentSince(before, now results.Packets) results.Packets {
	// A packet that was resent before may be reported as needless only now.
	return results.Packets{Sent: max(now.Sent-before.Sent, 0), Resent: max(now.Resent-before.Resent, 0)}
}

func (r *rank) trace(job control.Job, order *protocol.Trace, flows []kernels.Flow) []protocol.Traced {
	ctx, cancel := context.WithTimeout(job.Context, order.Limit)
	defer cancel()
	return r.paths.interfaces.Trace(ctx, flows, r.paths.class)
}

func (r *rank) probe(job control.Job, order *protocol.Probe, flows []kernels.Flow) any {
	p := &r.paths
	if order.Phase == protocol.Dial {
		ctx, cancel := context.WithTimeout(job.Context, order.Limit)
		defer cancel()
		return p.interfaces.Dial(ctx, flows)
	}
	if p.stopListening != nil {
		p.stopListening()
		p.stopListening = nil
	}
	var listening []bool
	if order.Phase == protocol.Listen {
		p.stopListening, listening = p.interfaces.Listen(flows)
	}
	return listening
}

func (r *rank) detour(order *protocol.Routes) protocol.Detour {
	p := &r.paths
	return protocol.Detour{LeavesBy: p.interfaces.Detour(p.address, order.Peers),
		MayArriveBy: p.interfaces.Rival(p.address)}
}
