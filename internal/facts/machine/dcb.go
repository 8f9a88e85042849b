package machine

import (
	"encoding/binary"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// DCB is an interface's data centre bridging.
type DCB struct {
	PFC      uint8       // a bit for each priority that has it
	Priority map[int]int // by DSCP; empty if the VLAN tag's priority is trusted instead
}

// From linux/dcbnl.h.
const (
	dcbCommandIEEEGet = 21
	dcbAttrName       = 1
	dcbAttrIEEE       = 13
	dcbAttrPFC        = 2
	dcbAttrAppTable   = 3
	dcbSelectorDSCP   = 5
	dcbHeadBytes      = 4
	dcbAppBytes       = 4 // selector, priority and a protocol of two bytes
)

// askDCB needs no privilege. It returns nil if the driver has no DCB.
func askDCB(iface string) *DCB {
	request := nl.NewNetlinkRequest(unix.RTM_GETDCB, 0)
	request.AddRawData([]byte{unix.AF_UNSPEC, dcbCommandIEEEGet, 0, 0})
	request.AddRawData(nl.NewRtAttr(dcbAttrName, nl.ZeroTerminated(iface)).Serialize())
	messages, _ := request.Execute(unix.NETLINK_ROUTE, 0)
	if len(messages) == 0 || len(messages[0]) < dcbHeadBytes {
		return nil
	}
	return parseDCB(messages[0][dcbHeadBytes:])
}

func parseDCB(attributes []byte) *DCB {
	ieee := attribute(attributes, dcbAttrIEEE)
	pfc := attribute(ieee, dcbAttrPFC)
	if len(pfc) < 2 {
		return nil
	}
	dcb := &DCB{PFC: pfc[1], Priority: map[int]int{}}
	apps, _ := nl.ParseRouteAttr(attribute(ieee, dcbAttrAppTable))
	for _, app := range apps {
		if len(app.Value) >= dcbAppBytes && app.Value[0] == dcbSelectorDSCP {
			dcb.Priority[int(binary.NativeEndian.Uint16(app.Value[2:]))] = int(app.Value[1])
		}
	}
	return dcb
}

func attribute(attributes []byte, kind uint16) []byte {
	list, _ := nl.ParseRouteAttr(attributes)
	for _, a := range list {
		if a.Attr.Type&^unix.NLA_F_NESTED == kind {
			return a.Value
		}
	}
	return nil
}
