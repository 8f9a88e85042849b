package partner

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"linktest/internal/run/control"
	"linktest/kernels"
)

const patience = time.Minute

// side is one end of a real connection on loopback.
type side struct {
	*Channel
	aborted chan struct{}
}

func newSide(t *testing.T, conn *control.Conn) side {
	aborted := make(chan struct{})
	t.Cleanup(conn.Reset)
	return side{Open(conn, patience, func() { close(aborted) }), aborted}
}

// newSides returns two sides that have swapped offers.
func newSides(t *testing.T, offer Note) (leader, follower side) {
	network := control.Network{Secret: control.NewSecret()}
	listener, err := control.Listen("127.0.0.1", control.Ports{})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	accepted := make(chan side, 1)
	go network.Serve(listener, 1, 4, func(conn *control.Conn) { accepted <- newSide(t, conn) })
	conn, err := network.Connect(t.Context(), listener.Addr().String(), control.Hello{Purpose: control.Meet, To: 1})
	if err != nil {
		t.Fatal(err)
	}
	leader = newSide(t, conn)
	leader.Send(offer)
	follower = <-accepted
	follower.expect(t, offer)
	follower.Send(offer)
	leader.expect(t, offer)
	return leader, follower
}

func (s side) expect(t *testing.T, want Note) {
	t.Helper()
	select {
	case got := <-s.Notes:
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	case <-time.After(patience):
		t.Fatalf("%+v never came", want)
	}
}

func (s side) expectAbort(t *testing.T) {
	t.Helper()
	select {
	case <-s.aborted:
	case <-time.After(patience):
		t.Fatal("the meeting was not aborted")
	}
}

var offer = Note{Offer: []byte("an offer")}

func TestTheLastNoteArrivesThoughItsSenderHasLeft(t *testing.T) {
	leader, follower := newSides(t, Note{Offer: bytes.Repeat([]byte("long"), 1<<16)})
	damaged, well := Note{Outcome: &Outcome{Damage: "a bit"}}, Note{Outcome: &Outcome{}}
	leader.Send(damaged)
	follower.expect(t, damaged)
	follower.Send(well)
	follower.Close(false)
	leader.expect(t, well)
	select {
	case <-leader.aborted:
		t.Error("the leader took the follower for dead")
	case <-time.After(10 * time.Millisecond):
	}
}

func TestEitherSideLearnsThatTheOtherDied(t *testing.T) {
	leader, follower := newSides(t, offer)
	leader.Close(false)
	follower.expectAbort(t)

	leader, follower = newSides(t, offer)
	follower.Close(false)
	leader.expectAbort(t)
}

func TestAPartnersFailureAborts(t *testing.T) {
	leader, follower := newSides(t, offer)
	failed := Note{Outcome: &Outcome{Failure: &kernels.Failure{Detail: "no memory"}}}
	leader.Send(failed)
	follower.expectAbort(t)
	follower.expect(t, failed)
}
