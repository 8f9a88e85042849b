package coordinator

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/base/version"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
)

// joiningAtOnce bounds the launcher's connections while ranks join.
const joiningAtOnce = 256

// Registry is the port at which ranks join. It stays open during the run, so that
// a rank can tell a lost parent from a lost launcher.
type Registry struct {
	Contact protocol.Contact

	network  control.Network
	listener net.Listener
	arrived  chan struct{}

	mu     sync.Mutex
	joined []*joiner // by rank
	count  int       // ranks that are no longer awaited
	ended  map[int]bool
	shut   bool
}

type joiner struct {
	protocol.Joining
	remote, local netip.Addr // the two ends of its connection
}

// Open listens for so many ranks; on loopback alone if they are all local.
func Open(ranks int, local bool, ports control.Ports) (*Registry, error) {
	host := ""
	if local {
		host = "127.0.0.1"
	}
	listener, err := control.Listen(host, ports)
	if err != nil {
		return nil, fmt.Errorf("opening the control port: %w", err)
	}
	d := newRegistry(control.Network{Secret: control.NewSecret()}, listener, ranks)
	d.Contact.Local, d.Contact.Ports = local, ports
	addresses := []netip.Addr{netip.MustParseAddr("127.0.0.1")}
	if !local {
		addresses = append(ownAddresses(), addresses...)
	}
	for _, address := range addresses {
		d.Contact.Addresses = append(d.Contact.Addresses, netip.AddrPortFrom(address, addressOf(listener.Addr()).Port()).String())
	}
	return d, nil
}

func newRegistry(network control.Network, listener net.Listener, ranks int) *Registry {
	d := &Registry{Contact: protocol.Contact{Secret: network.Secret[:]}, network: network, listener: listener,
		arrived: make(chan struct{}, 1), joined: make([]*joiner, ranks), ended: map[int]bool{}}
	go network.Serve(listener, control.Launcher, joiningAtOnce, d.admit)
	return d
}

func addressOf(a net.Addr) netip.AddrPort {
	address, _ := netip.ParseAddrPort(a.String())
	return address
}

// ownAddresses lists this host's addresses without loopback, those of its name
// first: that is how a cluster's nodes know each other on the management network.
func ownAddresses() []netip.Addr {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	name, _ := os.Hostname()
	named, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	all, _ := net.InterfaceAddrs()
	var first, v4, v6 []netip.Addr
	for _, a := range all {
		prefix, err := netip.ParsePrefix(a.String())
		switch ip := prefix.Addr(); {
		case err != nil || !ip.IsGlobalUnicast():
		case slices.ContainsFunc(named, func(n netip.Addr) bool { return n.Unmap() == ip }):
			first = append(first, ip)
		case ip.Is4():
			v4 = append(v4, ip)
		default:
			v6 = append(v6, ip)
		}
	}
	return slices.Concat(first, v4, v6)
}

func (d *Registry) admit(conn *control.Conn) {
	defer conn.Close()
	j := &joiner{remote: addressOf(conn.RemoteAddr()).Addr(), local: addressOf(conn.LocalAddr()).Addr()}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if conn.Hello.Purpose != control.Join || conn.Receive(&j.Joining) != nil {
		return
	}
	refusal := ""
	d.mu.Lock()
	switch rank := int(conn.Hello.From); {
	case j.Version != version.Number:
		refusal = fmt.Sprintf("%s has linktest %s, and the launcher %s", j.Host, j.Version, version.Number)
	case rank < 0 || rank >= len(d.joined):
		refusal = fmt.Sprintf("the run has only %d ranks", len(d.joined))
	case d.shut:
		refusal = "the run has begun without this rank; a longer --start-timeout would have waited"
	case d.joined[rank] != nil || d.ended[rank]:
		refusal = "a rank with this number has joined already"
	default:
		d.joined[rank] = j
		d.count++
	}
	d.mu.Unlock()
	_ = conn.Send(refusal) // a rank that misses this exits, and is then lost
	d.notify()
}

// Excuse stops the wait for a rank whose process has ended.
func (d *Registry) Excuse(rank int) {
	d.mu.Lock()
	if d.joined[rank] == nil {
		d.ended[rank] = true
		d.count++
	}
	d.mu.Unlock()
	d.notify()
}

func (d *Registry) notify() {
	select {
	case d.arrived <- struct{}{}:
	default:
	}
}

// Wait returns when every rank has joined, when none has for the time patience,
// or when gone is closed. It reports whether all are there.
func (d *Registry) Wait(ctx context.Context, gone <-chan struct{}, patience time.Duration) bool {
	for waiting := true; ; {
		d.mu.Lock()
		all := d.count == len(d.joined)
		d.shut = all || !waiting
		limit := patience
		if d.count == 0 { // a large launch is slowest to begin
			limit *= 4
		}
		d.mu.Unlock()
		if all || !waiting {
			return all
		}
		waiting = d.awaitArrival(ctx, gone, limit)
	}
}

func (d *Registry) awaitArrival(ctx context.Context, gone <-chan struct{}, limit time.Duration) bool {
	timer := awake.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-d.arrived:
		return true
	case <-timer.C:
	case <-gone:
	case <-ctx.Done():
	}
	return false
}

// Nodes returns, after Wait, each rank's Slurm node name; "" for one that is absent.
func (d *Registry) Nodes() []string {
	nodes := make([]string, len(d.joined))
	for rank, j := range d.joined {
		if j != nil {
			nodes[rank] = j.Node
		}
	}
	return nodes
}

// members returns where each rank listens. A rank on the launcher's own host may
// have come by any of its addresses, so it gets the one that the other hosts used.
func (d *Registry) members() []control.Member {
	uses := map[netip.Addr]int{}
	var known netip.Addr
	for _, j := range d.joined {
		if j != nil && j.remote != j.local {
			if uses[j.local]++; uses[j.local] > uses[known] {
				known = j.local
			}
		}
	}
	var members []control.Member
	for rank, j := range d.joined {
		if j == nil {
			continue
		}
		if j.remote == j.local && known.IsValid() {
			j.remote = known
		}
		members = append(members, control.Member{Rank: int32(rank), Address: netip.AddrPortFrom(j.remote, j.Port).String()})
	}
	return members
}

// whereToJoin is for a message about ranks that are absent.
func (d *Registry) whereToJoin() string {
	address := d.listener.Addr().String()
	if len(d.Contact.Addresses) > 0 {
		address = d.Contact.Addresses[0]
	}
	return fmt.Sprintf("ranks join the launcher at %s; if a firewall blocks that port, "+
		"open a range and give it as --port-range", address)
}

// Close closes the port.
func (d *Registry) Close() { _ = d.listener.Close() }
