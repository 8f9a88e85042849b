package machine

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// FullMember marks the key of a partition. Two limited members cannot talk.
const FullMember = 0x8000

const priorities, dscps = 8, 64

// readSettings adds to an adapter's port how it is set up, and what the card says of itself.
func (r Root) readSettings(p *Port, links []Link) {
	adapter, _, _ := strings.Cut(p.Name, ":")
	device := path.Join(pciDevices, p.PCIe.Device().Address)
	vpd, _ := fs.ReadFile(r.Sys, path.Join(device, "vpd"))
	p.Serial = productData(vpd, "SN")
	p.Settings = map[string]string{Part: cmp.Or(productData(vpd, "PN"), Unknown)}
	if function := target(r.Sys, device, "physfn"); function != "" {
		p.Settings[PhysicalFunction] = path.Base(function)
	}
	if r.DataDirect != nil && p.Model == connectX8 {
		if function := r.DataDirect(adapter); function != "" {
			p.Settings[DataDirect] = path.Base(function)
		}
	}
	switch p.LinkLayer {
	case InfiniBand:
		p.Settings[PartitionKeys] = partitionKeys(r.Sys, p.Name)
	case Ethernet:
		var own Link
		if i := slices.IndexFunc(links, func(l Link) bool {
			return path.Base(target(r.Sys, netClass, l.Name, "device")) == path.Base(device)
		}); i >= 0 {
			own = links[i]
		}
		maps.Copy(p.Settings, qos(r.Sys, own))
		forced := text(r.Sys, rdmaClass, adapter, "tc", PortNumber(p.Name), "traffic_class")
		if class, found := strings.CutPrefix(forced, "Global tclass="); found {
			p.Settings[TrafficClass], _, _ = strings.Cut(class, "\n")
		}
	}
}

// productData returns a field of the read-only part of a card's vital product data, or nothing.
func productData(vpd []byte, keyword string) string {
	const large, readOnly, head = 0x80, 0x90, 3 // each resource and field has three bytes before its data
	for len(vpd) >= head && vpd[0]&large != 0 {
		end := min(head+int(binary.LittleEndian.Uint16(vpd[1:])), len(vpd))
		for fields := vpd[head:end]; vpd[0] == readOnly && len(fields) >= head; {
			next := min(head+int(fields[2]), len(fields))
			if string(fields[:2]) == keyword {
				return string(bytes.Trim(fields[head:next], " \x00"))
			}
			fields = fields[next:]
		}
		vpd = vpd[end:]
	}
	return ""
}

func partitionKeys(sys fs.FS, port string) string {
	var keys []string
	for _, partition := range Partitions(sys, port) {
		if partition.Key&^FullMember != 0 {
			keys = append(keys, fmt.Sprintf("%#04x", partition.Key))
		}
	}
	slices.Sort(keys)
	return cmp.Or(strings.Join(keys, " "), Unknown)
}

// qos returns what keeps the RoCE traffic of an interface from being dropped.
func qos(sys fs.FS, link Link) map[string]string {
	settings := map[string]string{PFC: Unknown, ECN: Unknown, Trust: Unknown}
	folder := path.Join(netClass, link.Name)
	if exists(sys, folder, "ecn/roce_rp/enable/0") {
		settings[ECN] = numbersWith(priorities, func(priority int) bool {
			reacts := number(sys, folder, "ecn/roce_rp/enable", strconv.Itoa(priority))
			notifies := number(sys, folder, "ecn/roce_np/enable", strconv.Itoa(priority))
			return reacts == 1 && notifies == 1
		})
	}
	if dcb := link.DCB; dcb != nil {
		hasPFC := func(priority int) bool { return dcb.PFC>>priority&1 != 0 }
		settings[PFC], settings[Trust] = numbersWith(priorities, hasPFC), "pcp"
		if len(dcb.Priority) > 0 {
			settings[Trust] = "dscp"
			settings[LosslessDSCP] = numbersWith(dscps, func(dscp int) bool {
				priority, mapped := dcb.Priority[dscp]
				return mapped && hasPFC(priority)
			})
		}
	}
	settings[Trust] = cmp.Or(text(sys, folder, "qos/trust"), settings[Trust])
	return settings
}

// numbersWith lists the numbers below a limit that have something, or is Off.
func numbersWith(limit int, has func(int) bool) string {
	var list []string
	for n := range limit {
		if has(n) {
			list = append(list, strconv.Itoa(n))
		}
	}
	return cmp.Or(strings.Join(list, ","), Off)
}
