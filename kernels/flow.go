package kernels

import (
	"net/netip"
	"syscall"
	"time"

	"linktest/results"
)

// Flow is what routers hash of the packets that one side of a link sends.
type Flow struct {
	Protocol            uint8 // TCP or UDP, as IP numbers them
	Source, Destination netip.AddrPort
}

// Reverse returns the flow of the other side. RoCE, which is UDP, has the same ports in both directions.
func (f Flow) Reverse() Flow {
	if f.Protocol == syscall.IPPROTO_TCP {
		return Flow{f.Protocol, f.Destination, f.Source}
	}
	return Flow{f.Protocol,
		netip.AddrPortFrom(f.Destination.Addr(), f.Source.Port()),
		netip.AddrPortFrom(f.Source.Addr(), f.Destination.Port())}
}

// SetPath chooses the path of the following meetings through a fabric that routes by hash. Two ranks that
// give the same label take the same path, whichever leads; 0 is for any path. With a patience above 0, a
// transport may give up once the partner's host has acknowledged nothing for so long.
func (l *Link) SetPath(label uint32, patience time.Duration) { l.label, l.patience = label, patience }

// Flow returns, between Connect and Disconnect, the flow that the label chose. It is false if the
// transport has no labels, or could not follow this one.
func (l *Link) Flow() (Flow, bool) {
	f := l.loop.Flow()
	return Flow{Protocol: f.Protocol, Source: f.Source, Destination: f.Destination}, f.Labelled
}

// Packets returns what this side has sent since Connect.
func (l *Link) Packets() results.Packets { return l.loop.Packets() }
