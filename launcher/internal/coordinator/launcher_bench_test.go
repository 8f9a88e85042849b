package coordinator

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
)

// The simulated ranks run in a process of their own here, so that the launcher's CPU time can be read.
// The two talk over Unix sockets. A connection begins with the address of the rank at its far end.
const (
	folderVariable = "LINKTEST_SIMULATION_FOLDER"
	ranksVariable  = "LINKTEST_SIMULATION_RANKS"
)

// bridged is such a connection, as the launcher sees it.
type bridged struct {
	net.Conn
	rank netip.AddrPort
}

func (b bridged) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(b.rank) }

func dialBridge(socket string, rank netip.AddrPort) (net.Conn, error) {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	return bridged{conn, rank}, binary.Write(conn, binary.BigEndian, rank.Addr().As4())
}

type bridgeListener struct {
	net.Listener
	address net.Addr
}

func (l bridgeListener) Addr() net.Addr { return l.address }

func (l bridgeListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	var ip [4]byte
	_, err = io.ReadFull(conn, ip[:])
	return bridged{conn, netip.AddrPortFrom(netip.AddrFrom4(ip), 1)}, err
}

func (sim *simulation) listenOnBridge(tb testing.TB, socket string) net.Listener {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		tb.Fatal(err)
	}
	return bridgeListener{listener, sim.sites[0].Addr()}
}

func splice(a, b net.Conn) {
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pour(a, b)
	go pour(b, a)
}

// BenchmarkRanksOfALauncher is the other process of BenchmarkLauncher. It lasts until it is killed.
func BenchmarkRanksOfALauncher(b *testing.B) {
	folder := os.Getenv(folderVariable)
	ranks, err := strconv.Atoi(os.Getenv(ranksVariable))
	if err != nil {
		b.Skip("BenchmarkLauncher starts this")
	}
	sim := simulate(ranks)
	sim.lay()
	listener := sim.listenOnBridge(b, filepath.Join(folder, "ranks"))
	go func() {
		for {
			joining, _ := sim.sites[0].Accept()
			conn, err := dialBridge(filepath.Join(folder, "launcher"), joining.(*pipe).far.address)
			if err != nil {
				panic(err)
			}
			splice(joining, conn)
		}
	}()
	sim.startRanks(b, control.Secret{})
	launcher := sim.network(control.Secret{}, sim.sites[0])
	for {
		conn, err := listener.Accept()
		if err != nil {
			b.Fatal(err)
		}
		rank, err := launcher.Dial(b.Context(), conn.RemoteAddr().String())
		if err != nil {
			b.Fatal(err)
		}
		splice(conn, rank)
	}
}

// launchApart runs a simulation whose ranks are in another process.
func (sim *simulation) launchApart(b *testing.B) {
	folder := b.TempDir()
	sim.lay()
	network := control.Network{Dial: func(_ context.Context, address string) (net.Conn, error) {
		return dialBridge(filepath.Join(folder, "ranks"), netip.MustParseAddrPort(address))
	}}
	registry := newRegistry(network, sim.listenOnBridge(b, filepath.Join(folder, "launcher")), sim.ranks)
	defer registry.Close()
	sim.sites = nil
	ranks := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkRanksOfALauncher$")
	ranks.Env = append(os.Environ(), folderVariable+"="+folder, ranksVariable+"="+strconv.Itoa(sim.ranks))
	ranks.Stderr = os.Stderr
	if err := ranks.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() {
		_ = ranks.Process.Kill()
		_ = ranks.Wait()
	}()
	sim.coordinate(b, registry)
}

// BenchmarkLauncher gives the launcher's own CPU time for a step, and for the saving that it does every two seconds.
// Both are medians over 16 rounds.
func BenchmarkLauncher(b *testing.B) {
	for _, parallel := range []bool{true, false} {
		for _, ranks := range []int{1024, 8192, 65536} {
			b.Run(fmt.Sprintf("parallel=%t/%d", parallel, ranks), func(b *testing.B) {
				for b.Loop() {
					timeLauncher(b, ranks, parallel)
				}
			})
		}
	}
}

func timeLauncher(b *testing.B, ranks int, parallel bool) {
	sim := simulate(ranks)
	sim.profile.Rounds, sim.profile.ParallelFile = 16, parallel
	var steps, saves []float64
	before := protocol.CPUSeconds()
	sim.after = func(int) {
		stepped := protocol.CPUSeconds()
		c := sim.coordinator
		c.rests.rest(false)
		saved := protocol.CPUSeconds()
		steps, saves = append(steps, stepped-before), append(saves, saved-stepped)
		before = saved
	}
	sim.launchApart(b)
	slices.Sort(steps)
	slices.Sort(saves)
	b.ReportMetric(1e3*steps[len(steps)/2], "cpu-ms/step")
	b.ReportMetric(1e3*saves[len(saves)/2], "cpu-ms/save")
}
