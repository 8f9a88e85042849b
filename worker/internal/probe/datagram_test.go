package probe

import (
	"encoding/binary"
	"net"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"linktest/kernels"
)

func TestAProbeOverIPv6HasItsClassAndTheFlowLabelOfItsPort(t *testing.T) {
	listener, err := net.ListenUDP("udp6", &net.UDPAddr{IP: net.IPv6loopback})
	if err != nil {
		t.Skipf("loopback has no IPv6: %v", err)
	}
	defer listener.Close()
	raw, _ := listener.SyscallConn()
	_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IPV6, flowInfo, 1) })

	const label, class = 0x3abc, 106
	flow := kernels.Flow{Protocol: unix.IPPROTO_UDP, Source: netip.AddrPortFrom(netip.IPv6Loopback(), 0xc000+label),
		Destination: listener.LocalAddr().(*net.UDPAddr).AddrPort()}
	if _, err := ReadInterfaces().send(flow, class, 1, 0); err != nil {
		t.Fatal(err)
	}

	control := make([]byte, 64)
	_ = listener.SetReadDeadline(time.Now().Add(time.Minute))
	_, n, _, _, err := listener.ReadMsgUDP(make([]byte, 1), control)
	messages, _ := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 || binary.BigEndian.Uint32(messages[0].Data) != class<<20|label {
		t.Errorf("the probe came with %+v, %v", messages, err)
	}
}
