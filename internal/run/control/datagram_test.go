package control

import (
	"bytes"
	"net"
	"net/netip"
	"reflect"
	"testing"
	"time"
)

func TestOnlyTheRunsOwnDatagramsForTheRankArrive(t *testing.T) {
	network := Network{Secret: NewSecret()}
	listener, port, err := network.ListenOnBoth("127.0.0.1", Ports{})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	defer port.Close()
	arrived := make(chan Datagram, 8)
	go port.Serve(5, func(d Datagram, _ netip.AddrPort) {
		d.Body = bytes.Clone(d.Body)
		arrived <- d
	})
	sender, err := net.Dial("udp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer sender.Close()

	good := Datagram{Hello: Hello{Purpose: Meet, From: Launcher, To: 5, Order: 1 << 40}, Number: 2,
		Body: bytes.Repeat([]byte{7}, MaxDatagram)}
	mac := network.Secret.datagramMAC()
	damaged := seal(nil, good, mac)
	damaged[datagramHeader]++
	for _, packet := range [][]byte{
		{},
		damaged,
		seal(nil, Datagram{Hello: Hello{To: 5}}, NewSecret().datagramMAC()),
		seal(nil, Datagram{Hello: Hello{To: 6}}, mac),
		seal(nil, good, mac),
	} {
		if _, err := sender.Write(packet); err != nil {
			t.Fatal(err)
		}
	}
	select {
	case first := <-arrived:
		if !reflect.DeepEqual(first, good) {
			t.Errorf("the first to arrive is %+v", first)
		}
	case <-time.After(time.Minute):
		t.Error("nothing arrived")
	}
}

func TestAPortThatIsTakenForUDPIsPassedOver(t *testing.T) {
	network := Network{Secret: NewSecret()}
	listener, port, err := network.ListenOnBoth("127.0.0.1", Ports{})
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	number := listener.Addr().(*net.TCPAddr).AddrPort().Port()
	_ = listener.Close()
	if _, _, err := network.ListenOnBoth("127.0.0.1", Ports{Low: number, High: number}); err == nil {
		t.Errorf("port %d was opened twice", number)
	}
}
