package probe

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
)

// hopsOf answers for a path of one letter a hop: r is a router, - is silent,
// ! is a router that knows no way on, and H is the host. Behind the last there is silence.
func hopsOf(path string, asked *int) func(int) (answer, error) {
	return func(limit int) (answer, error) {
		*asked++
		for i, hop := range path[:min(limit, len(path))] {
			router := netip.AddrFrom4([4]byte{10, 0, 0, byte(i + 1)})
			switch {
			case hop == 'H':
				return answer{arrived: true}, nil
			case hop == '!':
				return answer{router: router, final: i+1 < limit}, nil
			case hop == 'r' && i+1 == limit:
				return answer{router: router}, nil
			}
		}
		return answer{}, nil
	}
}

func TestTrace(t *testing.T) {
	for path, want := range map[string]string{
		"H":                     "[] true, 1 asked",
		"rrrH":                  `["1" "2" "3"] true, 4 asked`,
		"r-rH":                  `["1" "" "3"] true, 4 asked`,
		"r---rH":                `["1" "" "" "" "5"] true, 7 asked`,
		"---H":                  `["" "" ""] true, 5 asked`,
		"rr":                    `["1" "2"] false, 5 asked`,
		"r!":                    `["1" "2"] false, 3 asked`,
		"":                      "[] false, 3 asked",
		strings.Repeat("r", 99): `["1" "2" "3" "4" "5" "6" "7" "8" "9" "10" "11" "12"] false, 12 asked`,
	} {
		asked := 0
		traced := trace(t.Context(), hopsOf(path, &asked))
		got := strings.ReplaceAll(fmt.Sprintf("%q %t, %d asked", traced.Routers, traced.Arrived, asked), "10.0.0.", "")
		if got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestATraceSaysWhyItStopped(t *testing.T) {
	old := trace(t.Context(), func(int) (answer, error) { return answer{}, errOldKernel })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	late := trace(ended, hopsOf("rH", new(int)))
	if !strings.Contains(old.Problem, "kernel") || !strings.Contains(late.Problem, "time") || late.Arrived {
		t.Errorf("%+v, %+v", old, late)
	}
}

// pacedFabric is a leaf, two spines and a far leaf. Each answers once a second after a burst of six, as Linux does.
type pacedFabric struct {
	sync.Mutex
	start    time.Time
	answered map[netip.Addr]int
	sprayed  bool
	stalled  int // the traffic class that the spines drop, unless it is 0
}

func (f *pacedFabric) send(flow kernels.Flow, class, hops int, _ time.Duration) (answer, error) {
	const burst = 6
	f.Lock()
	defer f.Unlock()
	router := [4]byte{10, 0, byte(hops), 0}
	switch {
	case hops > 2 && class != 0 && class == f.stalled:
		return answer{}, nil
	case hops > 3:
		return answer{arrived: true}, nil
	case hops == 2 && f.sprayed:
		router[3] = byte(f.answered[netip.AddrFrom4(router)] % 2)
	case hops == 2:
		router[3] = byte(flow.Source.Port() % 2)
	}
	address := netip.AddrFrom4(router)
	if f.answered[address] >= burst+int(time.Since(f.start).Seconds()) {
		return answer{}, nil
	}
	f.answered[address]++
	return answer{router: address}, nil
}

func (f *pacedFabric) trace(t *testing.T, ipProtocol uint8, n int) []protocol.Traced {
	f.start, f.answered = time.Now(), map[netip.Addr]int{}
	var flows []kernels.Flow
	for port := range uint16(n) {
		flows = append(flows, kernels.Flow{Protocol: ipProtocol,
			Source:      netip.AddrPortFrom(netip.MustParseAddr("10.1.0.1"), 50000+port),
			Destination: netip.MustParseAddrPort("10.2.0.1:4791")})
	}
	return (&tracer{send: f.send, class: 106}).traceAll(t.Context(), flows)
}

func TestPacedRoutersLeaveNoGaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, ipProtocol := range []uint8{syscall.IPPROTO_TCP, syscall.IPPROTO_UDP} {
			for i, path := range new(pacedFabric).trace(t, ipProtocol, 16) {
				want := fmt.Sprintf("[10.0.1.0 10.0.2.%d 10.0.3.0]", i%2)
				if fmt.Sprint(path.Routers) != want || !path.Arrived || path.Varies || path.ClassStalls {
					t.Errorf("protocol %d, flow %d: %+v", ipProtocol, i, path)
				}
			}
		}
	})
}

func TestATraceSeesPathsVaryAndClassesStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if path := (&pacedFabric{sprayed: true}).trace(t, syscall.IPPROTO_TCP, 1)[0]; !path.Varies {
			t.Errorf("sprayed: %+v", path)
		}
		if path := (&pacedFabric{stalled: 106}).trace(t, syscall.IPPROTO_UDP, 1)[0]; path.Arrived || !path.ClassStalls {
			t.Errorf("a stalled queue: %+v", path)
		}
	})
}

func TestLargest(t *testing.T) {
	const full = 8948
	for _, limit := range []int{1, 1448, full - 1} {
		passed, dropped := largest(t.Context(), full, func(bytes int) bool { return bytes <= limit })
		if passed != limit || dropped != limit+1 {
			t.Errorf("a limit of %d was found between %d and %d", limit, passed, dropped)
		}
	}
	sent := 0
	passed, dropped := largest(t.Context(), full, func(int) bool {
		sent++
		return sent > 3
	})
	if passed != full || dropped != 0 {
		t.Errorf("three lost packets gave a limit between %d and %d", passed, dropped)
	}
}

func freePort(t *testing.T, host string) netip.AddrPort {
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return netip.MustParseAddrPort(listener.Addr().String())
}

func TestDialOnLoopback(t *testing.T) {
	list := ReadInterfaces()
	flow := kernels.Flow{Protocol: syscall.IPPROTO_TCP,
		Source: freePort(t, "127.0.0.1"), Destination: freePort(t, "127.0.0.1")}
	stop, listening := list.Listen([]kernels.Flow{flow.Reverse()})
	open := list.Dial(t.Context(), []kernels.Flow{flow})[0]
	stop()
	closed := list.Dial(t.Context(), []kernels.Flow{flow})[0]
	if !listening[0] || open.Outcome != results.DialConnected || open.Passed < 1500 ||
		open.Dropped != 0 || open.Via != "lo" {
		t.Errorf("to an open port: %+v", open)
	}
	if closed.Outcome != results.DialRejected || closed.Port != int(flow.Destination.Port()) {
		t.Errorf("to a closed port: %+v", closed)
	}
}

// Where only the way back is dead, the dial of one end leaves a half-open connection at the other.
func TestDialAfterALostAnswer(t *testing.T) {
	list := ReadInterfaces()
	flow := kernels.Flow{Protocol: syscall.IPPROTO_TCP,
		Source: freePort(t, "127.0.0.1"), Destination: freePort(t, "127.0.0.1")}
	stop, _ := list.Listen([]kernels.Flow{flow.Reverse()})
	deaf, err := list.open(flow, true)
	if err != nil {
		t.Fatal(err)
	}
	const aboveAnyAnswer = 255
	if err := unix.SetsockoptInt(deaf.fd, unix.IPPROTO_IP, unix.IP_MINTTL, aboveAnyAnswer); err != nil {
		t.Fatal(err)
	}
	out := deaf.dial(firstDialWait)
	deaf.close()
	stop()
	back := list.Dial(t.Context(), []kernels.Flow{flow.Reverse()})[0]
	if out != results.DialUnanswered || back.Outcome != results.DialRejected {
		t.Errorf("out: %q, back: %+v", out, back)
	}
}
