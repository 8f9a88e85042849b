package conformance

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

const roceV2Port = 4791

// tuple is what a switch hashes of a UDP packet to the RoCE v2 port.
type tuple struct {
	from netip.AddrPort
	to   netip.Addr
}

func (t tuple) String() string { return t.from.String() + ">" + t.to.String() }

// packet is a UDP packet to the RoCE v2 port, as it crossed a cable.
type packet struct {
	flow         tuple
	trafficClass byte
	hopLimit     byte
	payload      int  // bytes after the UDP header
	opcode       byte // the first of them
}

// capture returns the packets for the RoCE v2 port that cross an interface, either way, during a call.
func capture(t *testing.T, name string, during func()) []packet {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("capturing on %s: %v", name, err)
		}
	}
	iface, err := net.InterfaceByName(name)
	must(err)
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	must(err)
	defer unix.Close(fd)
	must(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 64<<20))
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	must(unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: all, Ifindex: iface.Index}))

	during()

	var packets []packet
	head := make([]byte, 64)
	for {
		_, err := unix.Read(fd, head)
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		must(err)
		if p, ok := decode(head); ok {
			packets = append(packets, p)
		}
	}
	if len(packets) == 0 {
		t.Fatalf("no RoCE packet crossed %s", name)
	}
	return packets
}

// decode reads the start of an IP packet.
func decode(ip []byte) (p packet, isRoCE bool) {
	var from netip.Addr
	var protocol byte
	var udp []byte
	switch ip[0] >> 4 {
	case 4:
		p.trafficClass, p.hopLimit, protocol = ip[1], ip[8], ip[9]
		from, p.flow.to = netip.AddrFrom4([4]byte(ip[12:])), netip.AddrFrom4([4]byte(ip[16:]))
		udp = ip[20:]
	case 6:
		p.trafficClass = byte(binary.BigEndian.Uint16(ip) >> 4)
		protocol, p.hopLimit = ip[6], ip[7]
		from, p.flow.to = netip.AddrFrom16([16]byte(ip[8:])), netip.AddrFrom16([16]byte(ip[24:]))
		udp = ip[40:]
	}
	if protocol != unix.IPPROTO_UDP || binary.BigEndian.Uint16(udp[2:]) != roceV2Port {
		return p, false
	}
	const udpHeader = 8
	p.flow.from = netip.AddrPortFrom(from, binary.BigEndian.Uint16(udp))
	p.payload = int(binary.BigEndian.Uint16(udp[4:])) - udpHeader
	p.opcode = udp[udpHeader]
	return p, true
}
