package rank

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"linktest/cgo"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/partner"
	"linktest/worker/internal/stops"
)

const (
	patient   = time.Minute // for what must not time out
	impatient = 200 * time.Millisecond
	bytes     = 4096
)

// pair is two ranks in this process, with real control ports and links of mode tcp over loopback.
type pair struct {
	leader, follower *rank
	address          string // the follower's
}

func newPair(t *testing.T, timeout time.Duration) pair {
	network := control.Network{Secret: control.NewSecret()}
	p := pair{leader: newRank(t, 0, network, timeout), follower: newRank(t, 1, network, timeout)}
	p.address = listen(t, p.follower)
	return p
}

// listen opens a rank's port, and returns its address.
func listen(t *testing.T, r *rank) string {
	listener, err := control.Listen("127.0.0.1", control.Ports{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	r.serve(listener)
	return listener.Addr().String()
}

func newRank(t *testing.T, number int, network control.Network, timeout time.Duration) *rank {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	config := cgo.Config{Rank: number, Ranks: 2, Shared: true, Timeout: timeout, Interface: "lo",
		Address: netip.MustParseAddr("127.0.0.1")}
	var err error
	config.Data, err = cgo.HostMemory(2 << 20)
	must(err)
	config.Token, err = cgo.HostMemory(int64(os.Getpagesize()))
	must(err)
	buffers, err := kernels.NewBuffers(config.Data, 1<<20, nil)
	must(err)
	tcp, _ := cgo.Find("tcp")
	endpoint, err := tcp.Open(config)
	must(err)
	t.Cleanup(func() { endpoint.Close(false) })
	link := kernels.NewLink(endpoint, buffers, true, timeout)
	return &rank{number: int32(number), network: network, inbox: newInbox(), timeout: timeout,
		node: control.NewNode(network, number, nil), links: []*kernels.Link{link}}
}

func order() *protocol.Meet {
	return &protocol.Meet{Sweep: -1, Test: kernels.Test{Kernel: results.Semidirectional, Bytes: bytes, Messages: 20,
		Buffers: 1, Check: true, Cap: patient}}
}

// lead has the leader measure while the follower does as it is told.
func (p pair) lead(job control.Job, m *protocol.Meet, follow func()) protocol.Measured {
	var follower sync.WaitGroup
	defer follower.Wait()
	follower.Go(follow)
	return p.leader.measure(job, m, protocol.Partner{Rank: 1, Address: p.address})
}

func (p pair) measure(job control.Job, m *protocol.Meet) (led, followed protocol.Measured) {
	led = p.lead(job, m, func() { followed = p.follower.measure(job, m, protocol.Partner{Rank: 0}) })
	return led, followed
}

// turnUp takes the follower as far as a connected link.
func (p pair) turnUp(t *testing.T, job control.Job) *meeting {
	m, failure := p.follower.meet(job, p.follower.links[0], protocol.Partner{Rank: 0}, order())
	if failure != nil {
		t.Error(failure)
	}
	return m
}

func jobOf(t *testing.T, number uint64) control.Job {
	return control.Job{Context: t.Context(), Number: number}
}

func wantFailure(t *testing.T, m protocol.Measured, cause results.Cause) {
	t.Helper()
	if m.Status != results.Failed || m.Cause != cause {
		t.Errorf("got %+v, want a failure of cause %q", m, cause)
	}
}

func TestEachPartnerTimesItsOwnCell(t *testing.T) {
	p, m := newPair(t, patient), order()
	led, followed := p.measure(jobOf(t, 1), m)
	if led.Status != results.OK || followed.Status != results.OK || led.Mean <= 0 || followed.Mean <= 0 {
		t.Errorf("got %+v and %+v", led, followed)
	}
	m.OneWay = true
	led, followed = p.measure(jobOf(t, 2), m)
	if led.Status != results.OK || followed.Status != results.Untested {
		t.Errorf("one way gives %+v and %+v", led, followed)
	}
}

func TestAPartnerThatDoesNotTurnUpIsNoFaultOfTheFabric(t *testing.T) {
	p := newPair(t, impatient)
	wantFailure(t, p.lead(jobOf(t, 1), order(), func() {}), results.NoControl)
	// The leader's offer of the first order is still waiting, and must not be taken for that of the second.
	wantFailure(t, p.follower.measure(jobOf(t, 2), order(), protocol.Partner{Rank: 0}), results.NoControl)
}

func TestAPartnersFailureEndsTheWaitAndIsBelieved(t *testing.T) {
	p, job := newPair(t, patient), jobOf(t, 1)
	failure := &kernels.Failure{Cause: results.Unreachable, Detail: "as the follower saw it"}
	led := p.lead(job, order(), func() { _, _ = p.turnUp(t, job).part(partner.Outcome{Failure: failure}) })
	wantFailure(t, led, results.Unreachable)

	led, followed := p.measure(jobOf(t, 2), order())
	if led.Status != results.OK || followed.Status != results.OK {
		t.Errorf("the next meeting gives %+v and %+v", led, followed)
	}
}

func TestAPartnerThatVanishesEndsTheWait(t *testing.T) {
	p, job := newPair(t, patient), jobOf(t, 1)
	var m *meeting
	led := p.lead(job, order(), func() {
		m = p.turnUp(t, job)
		m.channel.Close(false)
	})
	_, _ = m.part(partner.Outcome{Failure: &kernels.Failure{}})
	wantFailure(t, led, results.NoControl)
}

func TestALeaderSaysWhyItCannotReachItsPartner(t *testing.T) {
	p := newPair(t, patient)
	p.leader.network.Dial = func(context.Context, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
	led := p.lead(jobOf(t, 1), order(), func() {})
	wantFailure(t, led, results.NoControl)
	if !strings.Contains(led.Detail, "the process has ended") {
		t.Errorf("the reason is %q", led.Detail)
	}
}

func TestMeetingsLeaveNoPortInTimeWait(t *testing.T) {
	p := newPair(t, patient)
	for number := range uint64(50) {
		if led, _ := p.measure(jobOf(t, number), order()); led.Status != results.OK {
			t.Fatalf("got %+v", led)
		}
	}
	sockets, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		t.Fatal(err)
	}
	const timeWait = "06"
	address := fmt.Sprintf("0100007F:%04X", netip.MustParseAddrPort(p.address).Port())
	for line := range strings.Lines(string(sockets)) {
		if fields := strings.Fields(line); slices.Contains(fields, address) && fields[3] == timeWait {
			t.Error(line)
		}
	}
}

func TestACancelledJobLeavesItsCellUntested(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	led := newPair(t, patient).lead(control.Job{Context: ctx, Number: 1}, order(), cancel)
	if led.Status != results.Untested {
		t.Errorf("got %+v", led)
	}
}

func TestTimesAreVoidIfAProcessWasStopped(t *testing.T) {
	p, job, m := newPair(t, patient), jobOf(t, 1), order()
	m.OneWay = true
	led := p.lead(job, m, func() {
		meeting := p.turnUp(t, job)
		before := stops.Count()
		_ = syscall.Kill(os.Getpid(), syscall.SIGCONT)
		for stops.Count() == before {
			runtime.Gosched()
		}
		_, failure := p.follower.links[0].Follow(m.Test)
		_, _ = meeting.part(partner.Outcome{Failure: failure})
	})
	wantFailure(t, led, results.NoControl)
}
