package control

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
)

func serve(t *testing.T, network Network, rank int, handle func(*Conn)) string {
	listener, err := Listen("127.0.0.1", Ports{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go network.Serve(listener, rank, 8, handle)
	return listener.Addr().String()
}

func TestOnlyTheRunsOwnRanksGetIn(t *testing.T) {
	network, admitted := Network{Secret: NewSecret()}, make(chan string, 100)
	address := serve(t, network, 5, func(c *Conn) {
		var word string
		_ = c.Receive(&word)
		admitted <- word
	})
	hello := Hello{Purpose: Meet, From: 1, To: 5}
	for range 20 { // more than may wait, none of which ever speaks
		stranger, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer stranger.Close()
		_, _ = stranger.Write([]byte("GET /"))
	}
	if _, err := (Network{Secret: NewSecret()}).Connect(t.Context(), address, hello); err == nil {
		t.Error("another run's secret was accepted")
	}
	if _, err := network.Connect(t.Context(), address, Hello{Purpose: Meet, From: 1, To: 6}); err == nil {
		t.Error("rank 5 answered for rank 6")
	}

	var sent bytes.Buffer
	tapped := network
	tapped.Dial = func(_ context.Context, address string) (net.Conn, error) {
		conn, err := net.Dial("tcp", address)
		return wire{conn, conn, io.MultiWriter(conn, &sent)}, err
	}
	conn, err := tapped.Persist(t.Context(), address, hello)
	if err != nil {
		t.Fatal(err)
	}
	if err := conn.Send("friend"); err != nil || <-admitted != "friend" {
		t.Fatal(err)
	}
	if bytes.Contains(sent.Bytes(), network.Secret[:]) {
		t.Error("the secret crossed the network")
	}
	if _, err := admit(wire{nil, &sent, io.Discard}, network.Secret, 5, func() {}); !errors.Is(err, errStranger) || len(admitted) > 0 {
		t.Errorf("a replay gave %v", err)
	}
}

type wire struct {
	net.Conn
	in  io.Reader
	out io.Writer
}

func (w wire) Read(p []byte) (int, error)  { return w.in.Read(p) }
func (w wire) Write(p []byte) (int, error) { return w.out.Write(p) }

// With 70 ranks the launcher's children are 0, 3, 6 and so on, each with two of its own.
func TestLosingAnInnerNodeLosesOnlyThatNode(t *testing.T) {
	const ranks, dies, freezes, neverThere = 70, 3, 30, 60
	network := Network{Secret: NewSecret()}
	var members []Member
	var parts []Part
	var nodes []*Node
	for rank := range int32(ranks) {
		node := NewNode(network, int(rank), func() bool { return true })
		members = append(members, Member{Rank: rank, Address: serve(t, network, int(rank), node.Accept)})
		parts, nodes = append(parts, Part{Rank: rank, Body: []byte{byte(rank)}}), append(nodes, node)
		go func() {
			for job := range node.Jobs {
				switch {
				case job.Number == 2 && rank == dies:
					node.mu.Lock()
					node.ended = true
					node.leaveParent()
					node.renew(0, nil)
					node.mu.Unlock()
				case job.Number == 2 && rank == freezes:
					node.mu.Lock()
				default:
					node.Reply(job, append(job.Part, job.Body...), false)
				}
			}
		}()
	}
	members[neverThere].Address = members[0].Address // where another rank answers
	root := NewRoot(network, members, Patience{Silence: 2 * time.Second})
	var lost []int32
	for round, want := range [][]int32{{neverThere}, {dies, freezes, neverThere}, {dies, freezes, neverThere}} {
		root.Start([]byte{byte(round)}, parts)
		replies := 0
		for done := false; !done; {
			var news Report
			news, done = root.Collect()
			for _, reply := range news.Replies {
				if replies++; !bytes.Equal(reply.Body, []byte{byte(reply.Rank), byte(round)}) {
					t.Fatalf("round %d: %+v", round, reply)
				}
			}
			for _, loss := range news.Lost {
				lost = append(lost, loss.Rank)
			}
			if !done {
				<-root.Ready
			}
		}
		if slices.Sort(lost); !slices.Equal(lost, want) || replies != ranks-len(want) {
			t.Fatalf("round %d: %d replies, lost %v", round, replies, lost)
		}
	}
	root.Close(Exit{Clean: true})
	for rank, node := range nodes {
		if !slices.Contains(lost, int32(rank)) {
			if <-node.Done; !node.Exit.Clean {
				t.Errorf("rank %d ended with %+v", rank, node.Exit)
			}
		}
	}
}

func FuzzHandshake(f *testing.F) {
	f.Add(make([]byte, 200))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := admit(wire{nil, bytes.NewReader(data), io.Discard}, NewSecret(), 0, func() {}); err == nil {
			t.Error("admitted without the secret")
		}
	})
}

// FuzzMessages feeds frames to a node as if from its parent and from a child.
func FuzzMessages(f *testing.F) {
	for _, message := range []any{
		command{Order: &Order{Number: 1, Parts: []Part{{Rank: 4}, {Rank: 5}}}}, command{Cancel: 1}, command{Exit: &Exit{}},
		Report{Order: 1, Replies: []Part{{Rank: 5}}, Lost: []Loss{{Rank: 6}}, Urgent: true},
	} {
		var frame bytes.Buffer
		_ = (&Conn{Conn: wire{out: &frame}}).Send(message)
		f.Add(bytes.Repeat(frame.Bytes(), 2))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		node := NewNode(Network{}, 4, func() bool { return true })
		parent := newPeer()
		node.parent, node.children = parent, []*child{{peer: newPeer(), members: []Member{{Rank: 5}, {Rank: 6}}}}
		for conn := (&Conn{reader: bufio.NewReader(bytes.NewReader(data))}); ; {
			var body cbor.RawMessage
			if conn.Receive(&body) != nil {
				break
			}
			if c := new(command); Decode(body, c) == nil {
				node.obey(parent, *c)
			}
			if r := new(Report); Decode(body, r) == nil {
				node.mu.Lock()
				node.take(*r)
				node.mu.Unlock()
			}
		}
		if len(node.replies) > len(node.order.Parts) {
			t.Errorf("%d replies to %d parts", len(node.replies), len(node.order.Parts))
		}
	})
}

func TestNoReportIsDroppedWhileTheParentIsSlow(t *testing.T) {
	const reports = 1000
	near, far := net.Pipe()
	p := newPeer()
	go p.write(&Conn{Conn: near}, time.Minute)
	for rank := range int32(reports) {
		p.send(Report{Lost: []Loss{{Rank: rank}}})
	}
	p.hangUp()
	heard := 0
	listen(newPeer(), &Conn{reader: bufio.NewReader(far)}, func(r Report) { heard += len(r.Lost) }, func(error) {})
	if heard != reports {
		t.Errorf("the parent heard of %d losses of %d", heard, reports)
	}
}
