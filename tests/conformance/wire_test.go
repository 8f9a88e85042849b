package conformance

import (
	"net/netip"
	"path/filepath"
	"slices"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// Opcodes of a reliable connection, as the InfiniBand specification numbers them.
const (
	writeMiddle         = 0x07
	writeLast           = 0x08
	writeLastImmediate  = 0x09
	writeOnlyImmediate  = 0x0b
	readRequest         = 0x0c
	readResponseMiddle  = 0x0e
	transportOverhead   = 12 + 4 // the base header and the checksum, which is all that a middle packet adds
	emptyWriteImmediate = transportOverhead + 16 + 4
)

func withOpcode(packets []packet, opcode byte) []packet {
	return slices.DeleteFunc(slices.Clone(packets), func(p packet) bool { return p.opcode != opcode })
}

// wantAll checks that there are packets, and that each is as described.
func wantAll(t *testing.T, packets []packet, description string, fits func(packet) bool) {
	t.Helper()
	if len(packets) == 0 {
		t.Errorf("no packets, want some %s", description)
	}
	if i := slices.IndexFunc(packets, func(p packet) bool { return !fits(p) }); i >= 0 {
		t.Errorf("want packets %s, got %+v", description, packets[i])
	}
}

func wantPayload(t *testing.T, packets []packet, opcode byte, bytes int) {
	t.Helper()
	wantAll(t, withOpcode(packets, opcode), "of the right size", func(p packet) bool { return p.payload == bytes })
}

// overCable runs two ranks, one at each end of the guest's cable. It returns the packets, the sweep and its file.
func (x Target) overCable(t *testing.T, flags ...string) (packets []packet, sweep results.Sweep, file string) {
	t.Helper()
	few := []string{"--tasks=2", "-s", "20000", "-n", "2", "-w", "0", "--check-buffers", "--num-slowest=0"}
	cmd := x.Command(t, append(few, flags...)...)
	packets = capture(t, "roce0", func() { harness.Start(t, cmd)().Want(t, 0) })
	file = filepath.Join(cmd.Dir, "r.sion")
	run := harness.Result(t, file)
	harness.WantSurvivors(t, run)
	return packets, run.Sweeps[0], file
}

// onTheWire shows by packet captures what mode ibverbs sends. It needs the guest with both its adapters.
func (x Target) onTheWire(t *testing.T) {
	t.Run("wire: defaults", x.defaultsOnTheWire)
	t.Run("wire: settings", x.settingsOnTheWire)
	t.Run("wire: read", x.readsOnTheWire)
	t.Run("wire: MTU past the port", func(t *testing.T) {
		inShell(t, "ip link set roce0 mtu 1500")
		defer inShell(t, "ip link set roce0 mtu 9000")
		x.refusal(t, "rxe0:1: the port's MTU is 1024, less than --mtu 4096", "--device=rxe0", "--mtu=4096")
	})
}

func (x Target) defaultsOnTheWire(t *testing.T) {
	packets, sweep, _ := x.overCable(t)
	wantAll(t, packets, "over IPv4 in class 0", func(p packet) bool { return p.flow.to.Is4() && p.trafficClass == 0 })
	wantPayload(t, packets, writeMiddle, 4096+transportOverhead)
	if len(withOpcode(packets, writeLastImmediate)) == 0 || len(withOpcode(packets, writeLast)) > 0 {
		t.Error("not every write ends with an immediate word")
	}
	if sweep.Adaptive || *sweep.Verbs != (results.Verbs{GIDIndex: results.Unknown}) {
		t.Errorf("recorded %+v, adaptive: %v", sweep.Verbs, sweep.Adaptive)
	}
}

// Soft-RoCE puts the service level in no packet.
func (x Target) settingsOnTheWire(t *testing.T) {
	packets, sweep, file := x.overCable(t,
		"--traffic-class=106", "--service-level=3", "--gid-index=0", "--mtu=512", "--adaptive-writes")
	wantAll(t, packets, "in class 106", func(p packet) bool { return p.trafficClass == 106 })
	wantAll(t, packets, "from GID 0, the link-local address", func(p packet) bool {
		return p.flow.from.Addr().IsLinkLocalUnicast()
	})
	wantPayload(t, packets, writeMiddle, 512+transportOverhead)
	wantPayload(t, packets, writeOnlyImmediate, emptyWriteImmediate)
	if len(withOpcode(packets, writeLast)) == 0 || len(withOpcode(packets, writeLastImmediate)) > 0 {
		t.Error("a write that carries data has an immediate word")
	}

	if !sweep.Adaptive || *sweep.Verbs != (results.Verbs{TrafficClass: 106, ServiceLevel: 3, MTU: 512}) {
		t.Errorf("recorded %+v, adaptive: %v", sweep.Verbs, sweep.Adaptive)
	}
	wantText(t, harness.Run(t, t.TempDir(), harness.Binary(t), "inspect", file).Want(t, 0).Stdout,
		"adaptive writes, traffic class 106, service level 3, GID index 0, MTU 512")
}

// Rank 0 leads the first cell, so its data must be the first to be read.
func (x Target) readsOnTheWire(t *testing.T) {
	packets, sweep, _ := x.overCable(t, "--kernel=read", "--traffic-class=106")
	wantAll(t, packets, "in class 106", func(p packet) bool { return p.trafficClass == 106 })
	wantPayload(t, packets, readResponseMiddle, 4096+transportOverhead)
	rank0 := netip.MustParseAddr("192.0.2.1")
	if requests := withOpcode(packets, readRequest); len(requests) == 0 || requests[0].flow.to != rank0 {
		t.Errorf("the first read does not go to rank 0: %+v", requests)
	}
	if len(withOpcode(packets, writeMiddle)) > 0 {
		t.Error("data were written")
	}
	if sweep.Kernel != results.Read || !sweep.Adaptive {
		t.Errorf("recorded the kernel %q, adaptive: %v", sweep.Kernel, sweep.Adaptive)
	}
}
