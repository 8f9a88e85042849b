// Package place decides, from what the ranks report, which core, interface,
// adapter and GPU each one uses. Its functions are pure.
package place

import (
	"net/netip"

	"linktest/internal/run/protocol"
	"linktest/results"
)

// Rank is what is known of a rank that has joined.
type Rank struct {
	Host       string
	Machine    string     // hosts on one machine, such as containers, share its cores and memory
	Management netip.Addr // on which it reached the launcher
	protocol.Inventory

	Described *results.Host // shared by the ranks of a host
}
