package probe

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"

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
