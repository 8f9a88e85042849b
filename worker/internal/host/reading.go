package host

import (
	"path/filepath"

	"github.com/prometheus/procfs"

	"linktest/internal/protocol"
)

// Read takes the host's load and the error counters of an interface and of every
// InfiniBand, RoCE or Omni-Path port. What the kernel does not offer is left out.
func (h Host) Read(iface string) *protocol.Reading {
	r := &protocol.Reading{Counters: map[string]uint64{}}
	count := func(name string, path ...string) {
		if n := number(path...); n >= 0 {
			r.Counters[name] = uint64(n)
		}
	}
	for _, name := range []string{"rx_errors", "tx_errors", "rx_dropped", "tx_dropped", "rx_crc_errors"} {
		count(iface+"/"+name, h.Sys, "class/net", iface, "statistics", name)
	}
	count(iface+"/carrier_changes", h.Sys, "class/net", iface, "carrier_changes")

	ports, _ := filepath.Glob(filepath.Join(h.Sys, "class/infiniband/*/ports/*"))
	for _, port := range ports {
		device := filepath.Base(filepath.Dir(filepath.Dir(port))) + ":" + filepath.Base(port) + "/"
		for _, name := range []string{"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors",
			"port_rcv_remote_physical_errors", "port_xmit_discards", "local_link_integrity_errors", "excessive_buffer_overrun_errors"} {
			count(device+name, port, "counters", name)
		}
		for _, name := range []string{"packet_seq_err", "out_of_sequence", "local_ack_timeout_err", "retry_exceeded_err"} {
			count(device+name, port, "hw_counters", name)
		}
	}

	fs, err := procfs.NewFS(h.Proc)
	if err != nil {
		return r
	}
	if stat, err := fs.Stat(); err == nil {
		// Interrupts are left out of the busy time: they are mostly the test's own packets.
		c := stat.CPUTotal
		r.Busy, r.Steal = c.User+c.Nice+c.System, c.Steal
		r.Total = r.Busy + r.Steal + c.Idle + c.Iowait + c.IRQ + c.SoftIRQ
	}
	if pressure, err := fs.PSIStatsForResource("memory"); err == nil && pressure.Some != nil {
		r.MemoryStall = float64(pressure.Some.Total) * 1e-6
	}
	if self, err := fs.Self(); err == nil {
		if snmp, err := self.Snmp(); err == nil && snmp.RetransSegs != nil {
			r.Counters["tcp/retransmits"] = uint64(*snmp.RetransSegs)
		}
	}
	return r
}
