package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"linktest/cgo"
	"linktest/internal/base/version"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/profile"
	"linktest/results"
	"linktest/sionfile"
)

// simulation puts the real coordinator, control tree and file writer over ranks that
// are goroutines, joined by pipes, and whose measurements are made up.
type simulation struct {
	ranks   int
	perHost int // ranks
	profile *profile.Profile
	measure func(rank, partner int32, order *protocol.Meet) protocol.Measured // nil for all well
	dies    func(rank int32, order *protocol.Meet) bool
	after   func(step int) // is called between steps, and may be nil

	sites []*site // the launcher's, then the ranks'
	steps []time.Duration

	limit     time.Duration // of the job; 0 for none
	forecasts []forecast
	notes     chan note // nil if nobody listens

	coordinator *Coordinator
}

type forecast struct {
	at time.Time
	Status
}

type note struct {
	at   time.Time
	text string
}

// site is one process's part of the network.
type site struct {
	address  netip.AddrPort
	incoming chan net.Conn
	down     chan struct{}

	mu     sync.Mutex
	open   map[*pipe]bool
	peak   int
	close  sync.Once
	healed chan struct{} // nil unless it is cut off
}

// cutOff holds up all that the site sends and is sent, also the end of a connection, for a time.
func (s *site) cutOff(d time.Duration) {
	healed := make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.healed = healed
	time.AfterFunc(d, func() { close(healed) })
}

// connected waits until the sites are not cut off, and reports whether that came before giveUp.
func connected(giveUp <-chan struct{}, sites ...*site) bool {
	for _, s := range sites {
		s.mu.Lock()
		healed := s.healed
		s.mu.Unlock()
		if healed == nil {
			continue
		}
		select {
		case <-healed:
		case <-giveUp:
			return false
		}
	}
	return true
}

type pipe struct {
	net.Conn
	near, far *site
}

func (p *pipe) LocalAddr() net.Addr  { return p.near.Addr() }
func (p *pipe) RemoteAddr() net.Addr { return p.far.Addr() }
func (p *pipe) Close() error {
	p.near.mu.Lock()
	delete(p.near.open, p)
	p.near.mu.Unlock()
	go func() {
		connected(nil, p.near, p.far)
		_ = p.Conn.Close()
	}()
	return nil
}

func (p *pipe) Write(data []byte) (int, error) {
	connected(nil, p.near, p.far)
	return p.Conn.Write(data)
}

// hold makes a connection end with its process, also if that has died while the connection was being made.
func (s *site) hold(p net.Conn) net.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.down:
		_ = p.(*pipe).Conn.Close()
	default:
	}
	s.open[p.(*pipe)] = true
	s.peak = max(s.peak, len(s.open))
	return p
}

func (s *site) Addr() net.Addr { return net.TCPAddrFromAddrPort(s.address) }

func (s *site) Accept() (net.Conn, error) {
	select {
	case conn := <-s.incoming:
		return s.hold(conn), nil
	case <-s.down:
		return nil, net.ErrClosed
	}
}

// Close is the end of the process.
func (s *site) Close() error {
	s.close.Do(func() { close(s.down) })
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.open {
		_ = p.Conn.Close()
	}
	return nil
}

func (sim *simulation) network(secret control.Secret, from *site) control.Network {
	return control.Network{Secret: secret, Dial: func(ctx context.Context, address string) (net.Conn, error) {
		to := sim.siteAt(netip.MustParseAddrPort(address))
		if !connected(ctx.Done(), from, to) {
			return nil, context.Cause(ctx)
		}
		near, far := net.Pipe()
		select {
		case <-from.down:
			return nil, net.ErrClosed
		default:
		}
		select {
		case <-to.down:
		case to.incoming <- &pipe{far, to, from}:
			return from.hold(&pipe{near, from, to}), nil
		}
		return nil, syscall.ECONNREFUSED
	}}
}

func (sim *simulation) rank(tb testing.TB, rank int32, secret control.Secret, joining chan struct{}) {
	own := sim.sites[rank+1]
	defer own.Close()
	network := sim.network(secret, own)
	node := control.NewNode(network, int(rank), func() bool { return true })
	go network.Serve(own, int(rank), 8, node.Accept)
	name := "n" + strconv.Itoa(int(rank)/sim.perHost)
	conn, err := network.Persist(tb.Context(), sim.sites[0].address.String(), control.Hello{Purpose: control.Join, From: rank, To: control.Launcher})
	if err == nil {
		_ = conn.Send(protocol.Joining{Version: version.Number, Port: 1, Host: name, Machine: name})
		err = conn.Receive(new(string))
		_ = conn.Close()
	}
	if <-joining; err != nil {
		tb.Error(err)
	}
	for {
		var job control.Job
		select {
		case job = <-node.Jobs:
		case <-node.Done:
			return
		}
		var order protocol.Order
		var partner protocol.Partner
		var reply any = protocol.Rested{}
		switch _ = control.Decode(job.Body, &order); {
		case order.Survey != nil:
			reply = protocol.Inventory{CPUs: []protocol.CPU{{}}, Memory: 1 << 40, Modes: []protocol.Mode{{}}}
		case order.Describe:
			reply = protocol.Describe(results.Host{Hardware: &results.Hardware{Ports: []results.Port{{Name: "sim0",
				Up: true}}},
				Details: []results.PortDetail{{Addresses: []netip.Prefix{netip.PrefixFrom(own.address.Addr(), 8)}}}})
		case order.Setup != nil:
			reply = []protocol.Opened{{Device: cgo.Device{Name: "sim0"}}}
		case order.Meet == nil:
		case sim.dies != nil && sim.dies(rank, order.Meet):
			return
		case sim.measure != nil && control.Decode(job.Part, &partner) == nil:
			order.Meet.Patience = cmp.Or(order.Meet.Patience, partner.Patience)
			reply = sim.measure(rank, partner.Rank, order.Meet)
		default:
			reply = well(rank)
		}
		node.Reply(job, control.Encode(reply), false)
	}
}

func well(rank int32) protocol.Measured {
	mean := 1e-4 * (1 + float64(rank%17)/1000)
	return protocol.Measured{Status: results.OK, Samples: 100, Mean: mean, StdDev: mean / 100, Min: mean * 0.9, Max: mean * 1.2}
}

func (sim *simulation) Progress(s Status) {
	sim.forecasts = append(sim.forecasts, forecast{time.Now(), s})
}

func (*simulation) Begin(*results.Run) {}
func (sim *simulation) Note(format string, args ...any) {
	select {
	case sim.notes <- note{time.Now(), fmt.Sprintf(format, args...)}:
	default:
	}
}
func (sim *simulation) Step(_ int, step results.Step) {
	sim.steps = append(sim.steps, time.Duration(step.Duration*float64(time.Second)))
	if sim.after != nil {
		sim.after(len(sim.steps))
	}
}

func simulate(ranks int) *simulation {
	p := profile.Default()
	p.Retests, p.Timeout = 0, time.Minute
	return &simulation{ranks: ranks, perHost: 1, profile: p}
}

func (sim *simulation) run(tb testing.TB) (*results.Run, Outcome) {
	secret := control.NewSecret()
	sim.lay()
	registry := newRegistry(sim.network(secret, sim.sites[0]), sim.sites[0], sim.ranks)
	defer registry.Close()
	sim.startRanks(tb, secret)
	return sim.coordinate(tb, registry)
}

func (sim *simulation) lay() {
	for i := range sim.ranks + 1 {
		address := netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)})
		sim.sites = append(sim.sites, &site{address: netip.AddrPortFrom(address, 1),
			incoming: make(chan net.Conn), down: make(chan struct{}), open: map[*pipe]bool{}})
	}
}

func (sim *simulation) siteAt(address netip.AddrPort) *site {
	ip := address.Addr().As4()
	return sim.sites[int(ip[1])<<16|int(ip[2])<<8|int(ip[3])]
}

func (sim *simulation) startRanks(tb testing.TB, secret control.Secret) {
	joining := make(chan struct{}, 200)
	for rank := range int32(sim.ranks) {
		joining <- struct{}{}
		go sim.rank(tb, rank, secret, joining)
	}
}

func (sim *simulation) coordinate(tb testing.TB, registry *Registry) (*results.Run, Outcome) {
	registry.Wait(tb.Context(), nil, time.Minute)
	path := filepath.Join(tb.TempDir(), "r.sion")
	ctx := tb.Context()
	if sim.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, sim.limit, ErrTimeLimit)
		defer cancel()
	}
	c := New(ctx, registry, Config{Profile: sim.profile, Started: time.Now(), Observer: sim,
		Expected: make([]results.Rank, sim.ranks), File: func() (string, error) { return path, nil }})
	defer c.Close()
	sim.coordinator = c
	outcome, err := c.Run()
	if err != nil {
		tb.Fatal(err)
	}
	file, err := sionfile.Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = file.Close() })
	return file.Run, outcome
}

// peaks returns the most connections that the launcher, and that any rank, had at a time.
func (sim *simulation) peaks() (launcher, rank int) {
	for i, s := range sim.sites {
		s.mu.Lock()
		if i == 0 {
			launcher = s.peak
		} else {
			rank = max(rank, s.peak)
		}
		s.mu.Unlock()
	}
	return launcher, rank
}
