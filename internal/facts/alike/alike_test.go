package alike

import (
	"strings"
	"testing"

	"linktest/results"
)

// sweepOver takes a NAME=ADDRESS for each rank.
func sweepOver(mode, devices string) *results.Sweep {
	s := &results.Sweep{Mode: mode, Kernel: results.Semidirectional, MessageBytes: 1 << 20}
	for _, d := range strings.Fields(devices) {
		name, address, _ := strings.Cut(d, "=")
		s.Devices = append(s.Devices, results.Device{Name: name, Address: address})
	}
	return s
}

func TestTheNetworkIsPartOfTheTest(t *testing.T) {
	for _, c := range []struct {
		name, mode, a, b string
		same             bool
	}{
		{"another interface", "tcp", "fab0=1 fab0=2", "data0=11 data0=12", false},
		{"new addresses", "tcp", "fab0=1 fab0=2", "fab0=3 fab0=4", true},
		{"a rank that never joined", "tcp", "fab0=1 fab0=2 =", "fab0=1 fab0=2 fab0=3", true},
		{"no devices recorded", "tcp", "", "fab0=1 fab0=2", true},
		{"some of the hosts, which name it differently", "tcp", "ens1=1 ens1=2 eth2=3", "ens1=1 ens1=2", true},
		{"hosts that overlap", "tcp", "ens1=1 eth2=3", "eth2=3 eno5=4", true},
		{"more ranks a host", "tcp", "ens1=1 eth2=3", "ens1=1 ens1=1 eth2=3 eth2=3", true},
		{"one name on two networks", "tcp", "ens1=1 eth0=2", "eth0=11 eth1=12", false},
		{"names the other way round", "tcp", "eth0=1 eth1=2", "eth1=11 eth0=12", false},
		{"another adapter with the same LIDs", "verbs", "mlx5_0=1 mlx5_0=2", "mlx5_1=1 mlx5_1=2", false},
		{"two adapters a host, with new LIDs", "verbs", "mlx5_0=1 mlx5_1=2", "mlx5_0=3 mlx5_1=4", true},
		{"one of two adapters", "verbs", "mlx5_0=1 mlx5_1=2", "mlx5_0=1 mlx5_0=1", false},
		{"some of the hosts, without addresses", "ucp", "mlx5_0 mlx5_0 mlx5_0 mlx5_2", "mlx5_0 mlx5_0", true},
	} {
		a, b := sweepOver(c.mode, c.a), sweepOver(c.mode, c.b)
		if Same(a, b) != c.same || Same(b, a) != c.same {
			t.Errorf("%s: the same test is %v and %v, want %v", c.name, Same(a, b), Same(b, a), c.same)
		}
	}
}

func TestARailGoesByItsOwnName(t *testing.T) {
	a, b := sweepOver("verbs", "mlx5_0=1 mlx5_2=2"), sweepOver("verbs", "mlx5_2=5 mlx5_2=6")
	a.Rail, b.Rail = "mlx5_0", "mlx5_0"
	if !Same(a, b) {
		t.Error("one rail is two tests")
	}
	b.Rail = "mlx5_1"
	if Same(a, b) {
		t.Error("two rails are one test")
	}
}

// The variant is a label of the Prometheus metrics.
func TestTheNetworkIsNoPartOfTheVariant(t *testing.T) {
	test := TestOf(sweepOver("tcp", "fab0=1 eth2=2 fab0=3"))
	if got := test.Variant(); got != "" {
		t.Errorf("the variant is %q", got)
	}
	if got, want := test.WithNetwork(), "tcp over eth2+fab0, semidirectional, 1 MiB"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
