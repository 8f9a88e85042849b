package rank

import (
	"net/netip"
	"runtime"
	"testing"
	"time"

	"linktest/cgo"
	"linktest/internal/run/protocol"
	"linktest/worker/internal/host"
)

func TestEachRailHasItsCoreAndBuffers(t *testing.T) {
	runtime.LockOSThread() // never unlocked, so the pinned thread ends with the test
	cpus, err := host.CPUs()
	if err != nil || len(cpus) < 2 || runtime.GOMAXPROCS(0) < 2 {
		t.Skipf("it takes two CPUs: %v, %v", cpus, err)
	}
	cpus[0].NUMA, cpus[1].NUMA = 0, 1
	order := &protocol.Setup{Ranks: 2, From: 4096, To: 4096, Timeout: time.Second}
	place := protocol.Placement{Address: netip.MustParseAddr("127.0.0.1")}
	onCPU := []int{0, 1, 0}
	for _, i := range onCPU {
		order.Lanes = append(order.Lanes, protocol.Lane{Mode: "tcp"})
		place.Lanes = append(place.Lanes, protocol.Seat{Device: &cgo.Device{}, CPU: cpus[i]})
	}
	r := &rank{}
	for _, opened := range r.setUp(order, place) {
		if opened.Problem != "" {
			t.Fatal(opened.Problem)
		}
	}
	for lane, i := range onCPU {
		defer r.endpoints[lane].Close(true)
		r.takeSeat(lane)
		if now, _ := host.CPUs(); len(now) != 1 || now[0].ID != cpus[i].ID {
			t.Errorf("lane %d runs on %v, not %v", lane, now, cpus[i])
		}
	}
	base := func(lane int) uintptr {
		address, _ := r.seats.memories[lane].Region()
		return uintptr(address)
	}
	if base(0) == base(1) || base(0) != base(2) {
		t.Errorf("the buffers lie at %#x, %#x and %#x; each NUMA node should have one set", base(0), base(1), base(2))
	}
}
