package partner

import (
	"bytes"
	"errors"
	"net/netip"
	"reflect"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"linktest/internal/run/control"
	"linktest/kernels"
)

const patience = time.Minute

// side is a rank's mailbox behind real ports on loopback.
type side struct {
	*Mailbox
	address string
	die     func()
	deaf    atomic.Bool // datagrams to it are lost
	aborted chan struct{}
}

func newSides(t *testing.T) (leader, follower *side) {
	network := control.Network{Secret: control.NewSecret()}
	return newSide(t, network, 0), newSide(t, network, 1)
}

func newSide(t *testing.T, network control.Network, rank int32) *side {
	listener, datagrams, err := network.ListenOnBoth("127.0.0.1", control.Ports{})
	if err != nil {
		t.Fatal(err)
	}
	s := &side{Mailbox: NewMailbox(network, datagrams, rank), address: listener.Addr().String(),
		aborted: make(chan struct{}, 1)}
	s.die = func() {
		_ = listener.Close()
		_ = datagrams.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, c := range s.channels {
			c.hangUp()
		}
	}
	t.Cleanup(s.die)
	go network.Serve(listener, int(rank), 4, s.TakeConnection)
	go datagrams.Serve(rank, func(d control.Datagram, from netip.AddrPort) {
		if !s.deaf.Load() {
			s.TakeDatagram(d, from)
		}
	})
	return s
}

func (s *side) meet(order uint64, address string) *Channel {
	return s.Open(Meeting{Order: order, Partner: 1 - s.rank, Address: address, Timeout: patience,
		Abort: func() { s.aborted <- struct{}{} }})
}

func tell(t *testing.T, from, to *Channel, n Note) {
	t.Helper()
	from.Send(n)
	expect(t, to, n)
}

func expect(t *testing.T, c *Channel, want Note) {
	t.Helper()
	select {
	case got := <-c.Notes:
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	case <-time.After(patience):
		t.Fatalf("%+v never came", want)
	}
}

func (s *side) expectAbort(t *testing.T) {
	t.Helper()
	select {
	case <-s.aborted:
	case <-time.After(patience):
		t.Fatal("the meeting was not aborted")
	}
}

var (
	offer = Note{Offer: []byte("an offer")}
	well  = Note{Outcome: &Outcome{}}
)

func TestDatagramsAloneCarryAMeeting(t *testing.T) {
	leader, follower := newSides(t)
	a, b := leader.meet(1, follower.address), follower.meet(1, "")
	a.cancelDial, b.cancelDial = func() {}, func() {} // as if both had dialled in vain
	tell(t, a, b, offer)
	tell(t, b, a, offer)
	tell(t, a, b, Note{Outcome: &Outcome{Damage: "a bit"}})
	tell(t, b, a, well)
	if a.Connected() || len(leader.aborted)+len(follower.aborted) > 0 {
		t.Error("the meeting was connected or aborted")
	}
}

func TestAConnectionMakesUpForLostDatagrams(t *testing.T) {
	for _, deaf := range []string{"leader", "follower"} {
		leader, follower := newSides(t)
		leader.deaf.Store(deaf == "leader")
		follower.deaf.Store(deaf == "follower")
		a, b := leader.meet(1, follower.address), follower.meet(1, "")
		tell(t, a, b, offer)
		tell(t, b, a, offer)
		tell(t, a, b, well)
		tell(t, b, a, well)
	}
}

func TestALostLastNoteIsFetchedAfterThePartnerHasFinished(t *testing.T) {
	leader, follower := newSides(t)
	a, b := leader.meet(1, follower.address), follower.meet(1, "")
	tell(t, a, b, offer)
	tell(t, b, a, offer)
	tell(t, a, b, well)
	leader.deaf.Store(true)
	b.Send(well)
	b.Close(false)
	expect(t, a, well)
	if len(leader.aborted) > 0 {
		t.Error("the leader took the follower for dead")
	}
}

func TestAnOfferMayBeLongerThanADatagram(t *testing.T) {
	leader, follower := newSides(t)
	a, b := leader.meet(1, follower.address), follower.meet(1, "")
	long := Note{Offer: bytes.Repeat([]byte("long"), 1<<16)}
	tell(t, a, b, long)
	tell(t, b, a, long)
}

func TestEitherSideLearnsThatTheOtherDied(t *testing.T) {
	for _, victim := range []int{0, 1} {
		leader, follower := newSides(t)
		a, b := leader.meet(1, follower.address), follower.meet(1, "")
		tell(t, a, b, offer)
		tell(t, b, a, offer)
		sides := []*side{leader, follower}
		sides[victim].die()
		sides[1-victim].expectAbort(t)
	}
}

func TestALeaderSaysWhyItsPartnerIsSilent(t *testing.T) {
	leader, follower := newSides(t)
	follower.die()
	a := leader.meet(1, follower.address)
	a.Send(offer)
	leader.expectAbort(t)
	if !errors.Is(a.Silence(), syscall.ECONNREFUSED) {
		t.Errorf("the reason is %v", a.Silence())
	}
}

func TestAFailureThatCameBeforeTheOrderAborts(t *testing.T) {
	_, follower := newSides(t)
	failed := Note{Outcome: &Outcome{Failure: &kernels.Failure{Detail: "no memory"}}}
	follower.TakeDatagram(control.Datagram{Hello: control.Hello{Order: 1}, Body: failed.encode()}, netip.AddrPort{})
	expect(t, follower.meet(1, ""), failed)
	follower.expectAbort(t)
}

func TestRepeatedAndStaleDatagramsAreDropped(t *testing.T) {
	_, follower := newSides(t)
	b := follower.meet(2, "")
	for _, order := range []uint64{1, 2, 2} {
		follower.TakeDatagram(control.Datagram{Hello: control.Hello{Order: order}, Body: offer.encode()}, netip.AddrPort{})
	}
	if len(b.Notes) != 1 || len(follower.channels) != 1 {
		t.Errorf("%d notes wait, in %d channels", len(b.Notes), len(follower.channels))
	}
}

func TestAfterALongMeetingTheLeaderConnectsBeforeItsFirstNote(t *testing.T) {
	leader, follower := newSides(t)
	first := leader.meet(1, follower.address)
	first.opened = first.opened.Add(-2 * longestDelay)
	first.Close(true)
	second := leader.meet(2, follower.address)
	for start := time.Now(); !second.Connected(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("no connection was made")
		}
	}
}
