package probe

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

const flowInfo = 11 // IPV6_FLOWINFO of linux/in6.h

// sendDatagram sends an empty one. Routers may hash the flow label of IPv6 too, so it has that of the RoCE
// flow. Mode ibverbs keeps its labels to the 14 bits that a RoCE source port holds unchanged.
func (s socket) sendDatagram() error {
	if s.flow.Source.Addr().Is4() {
		_, err := unix.Write(s.fd, nil)
		return err
	}
	const labelBits = 1<<14 - 1
	control := make([]byte, unix.CmsgSpace(4))
	header := (*unix.Cmsghdr)(unsafe.Pointer(&control[0]))
	header.Level, header.Type = unix.IPPROTO_IPV6, flowInfo
	header.SetLen(unix.CmsgLen(4))
	binary.BigEndian.PutUint32(control[unix.CmsgLen(0):], uint32(s.flow.Source.Port()&labelBits))
	err := unix.Sendmsg(s.fd, nil, control, nil, 0)
	if errors.Is(err, unix.EINVAL) {
		// Some kernels lend labels only on lease. The ports still match.
		_, err = unix.Write(s.fd, nil)
	}
	return err
}
