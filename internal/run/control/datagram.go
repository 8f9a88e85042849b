package control

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"net"
	"net/netip"
	"sync"
)

// MaxDatagram is the longest body of a datagram. With its headers it fits IPv6's smallest MTU.
const MaxDatagram = 1100

// Datagram is a message that needs no connection, and may be lost or repeated. Its wire form is
//
//	Hello, Number, Body, MAC(all of those)
type Datagram struct {
	Hello  Hello
	Number uint8 // counts the datagrams that share a Hello
	Body   []byte
}

const datagramHeader = helloBytes + 1

// DatagramPort is the UDP port that has the number of a rank's TCP port.
type DatagramPort struct {
	conn *net.UDPConn

	mu     sync.Mutex
	mac    hash.Hash
	buffer []byte
}

// ListenOnBoth is Listen for a port number that is free for both TCP and UDP.
func (n Network) ListenOnBoth(host string, ports Ports) (net.Listener, *DatagramPort, error) {
	var datagrams *DatagramPort
	listener, err := listenWhere(host, ports, func(address *net.TCPAddr) error {
		conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: address.IP, Port: address.Port})
		datagrams = &DatagramPort{conn: conn, mac: n.Secret.datagramMAC()}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return listener, datagrams, nil
}

func (s Secret) datagramMAC() hash.Hash { return hmac.New(sha256.New, s.Derive("datagram")) }

// seal appends the wire form of a datagram to an empty buffer.
func seal(buffer []byte, d Datagram, mac hash.Hash) []byte {
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(d.Hello.Purpose))
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(d.Hello.From))
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(d.Hello.To))
	buffer = binary.BigEndian.AppendUint64(buffer, d.Hello.Order)
	buffer = append(buffer, d.Number)
	buffer = append(buffer, d.Body...)
	mac.Reset()
	mac.Write(buffer)
	return mac.Sum(buffer)
}

// unseal is the inverse of seal. It is false unless the packet comes from this run.
func (p *DatagramPort) unseal(packet []byte) (Datagram, bool) {
	signed := len(packet) - macBytes
	if signed < datagramHeader {
		return Datagram{}, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mac.Reset()
	p.mac.Write(packet[:signed])
	p.buffer = p.mac.Sum(p.buffer[:0])
	if !hmac.Equal(packet[signed:], p.buffer) {
		return Datagram{}, false
	}
	hello := Hello{
		Purpose: Purpose(binary.BigEndian.Uint32(packet)),
		From:    int32(binary.BigEndian.Uint32(packet[4:])),
		To:      int32(binary.BigEndian.Uint32(packet[8:])),
		Order:   binary.BigEndian.Uint64(packet[12:]),
	}
	return Datagram{Hello: hello, Number: packet[helloBytes], Body: packet[datagramHeader:signed]}, true
}

// Send sends a datagram, unless it is too long. Like one that is lost, one that cannot be sent shows by the missing answer.
func (p *DatagramPort) Send(to netip.AddrPort, d Datagram) {
	if len(d.Body) > MaxDatagram {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.buffer = seal(p.buffer[:0], d, p.mac)
	_, _ = p.conn.WriteToUDPAddrPort(p.buffer, to)
}

// Serve hands each datagram that this run sent to the rank to handle, until the port is closed.
// The body is valid only during the call.
func (p *DatagramPort) Serve(rank int32, handle func(d Datagram, from netip.AddrPort)) {
	packet := make([]byte, datagramHeader+MaxDatagram+macBytes)
	for {
		size, from, err := p.conn.ReadFromUDPAddrPort(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		d, genuine := p.unseal(packet[:size])
		if genuine && d.Hello.To == rank {
			handle(d, netip.AddrPortFrom(from.Addr().Unmap(), from.Port()))
		}
	}
}

// Close ends Serve.
func (p *DatagramPort) Close() error { return p.conn.Close() }

// probe sends an empty datagram, by which a rank learns that datagrams reach it.
func (n Network) probe(address string, hello Hello) {
	if n.Dial != nil {
		return
	}
	conn, err := net.Dial("udp", address)
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = conn.Write(seal(nil, Datagram{Hello: hello}, n.Secret.datagramMAC()))
}
