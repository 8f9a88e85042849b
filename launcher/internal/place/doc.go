// Package place decides, from what the ranks report, which core, interface and
// adapter each one uses. Its functions are pure.
package place

import (
	"net/netip"

	"linktest/internal/protocol"
)

// Rank is what is known of a rank that has joined.
type Rank struct {
	Host       string
	Machine    string     // hosts on one machine, such as containers, share its cores and memory
	Management netip.Addr // on which it reached the launcher
	protocol.Inventory
}
