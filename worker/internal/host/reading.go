package host

import (
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"linktest/internal/counter"
	"linktest/internal/protocol"
)

// maxStacking is deeper than a bridge on a VLAN on a bond.
const maxStacking = 4

// Read takes the load of the host and of some CPUs, and the counters of an interface and of every
// InfiniBand, RoCE or Omni-Path port. What the kernel does not offer is left out.
func (h Host) Read(iface string, watch protocol.Watch) *protocol.Reading {
	r := &protocol.Reading{Counters: map[string]uint64{}}
	counters := counterReader{sys: h.Sys, congestion: watch.Congestion, values: r.Counters}
	if iface != "" {
		counters.readStack(iface)
	}
	ports, _ := filepath.Glob(filepath.Join(h.Sys, "class/infiniband/*/ports/*"))
	for _, folder := range ports {
		name := filepath.Base(filepath.Dir(filepath.Dir(folder))) + ":" + filepath.Base(folder)
		counters.readPort(name, folder)
		// A RoCE port counts its link's errors on its interface.
		if netdev, err := os.ReadFile(filepath.Join(folder, "gid_attrs/ndevs/0")); err == nil {
			below := strings.TrimSpace(string(netdev))
			counters.readInterfaces(name+"/"+below, below, maxStacking)
		}
	}

	fs, err := procfs.NewFS(h.Proc)
	if err != nil {
		return r
	}
	if stat, err := fs.Stat(); err == nil {
		r.CPUTimes = cpuTimes(stat.CPUTotal)
		r.Cores = make(map[int]protocol.CPUTimes, len(watch.Cores))
		for _, core := range watch.Cores {
			r.Cores[core] = cpuTimes(stat.CPU[int64(core)])
		}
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

// cpuTimes leaves interrupts out of the busy time: they are mostly the test's own packets.
func cpuTimes(c procfs.CPUStat) protocol.CPUTimes {
	busy := c.User + c.Nice + c.System
	return protocol.CPUTimes{Busy: busy, Steal: c.Steal, Total: busy + c.Steal + c.Idle + c.Iowait + c.IRQ + c.SoftIRQ}
}

// counterReader gathers counters under names such as "bond0/eth1/rx_errors": the device that a
// rank uses, those that it stands on, and the counter.
type counterReader struct {
	sys        string
	congestion bool // read those of congestion too
	values     map[string]uint64
}

// read takes each counter from the first folder that has it.
func (r counterReader) read(prefix string, counters []counter.Counter, folders ...string) {
	for _, c := range counters {
		if c.Meaning == counter.Congestion && !r.congestion {
			continue
		}
		for _, folder := range folders {
			if value := number(folder, c.Name); value >= 0 {
				r.values[prefix+"/"+c.Name] = uint64(value)
				break
			}
		}
	}
}

func (r counterReader) readPort(prefix, folder string) {
	r.read(prefix, counter.OfRDMAPorts, filepath.Join(folder, "counters"), filepath.Join(folder, "hw_counters"))
}

// readInterfaces reads an interface and those below it, such as the members of a bond. It returns
// the folders of all, by their prefixes.
func (r counterReader) readInterfaces(prefix, iface string, depth int) map[string]string {
	folder := filepath.Join(r.sys, "class/net", iface)
	r.read(prefix, counter.OfInterfaces, filepath.Join(folder, "statistics"), folder)
	folders := map[string]string{prefix: folder}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if lower, found := strings.CutPrefix(entry.Name(), "lower_"); found && depth > 0 {
			maps.Copy(folders, r.readInterfaces(prefix+"/"+lower, lower, depth-1))
		}
	}
	return folders
}

// readStack reads an interface, those below it, and the ports that carry IP over InfiniBand for them.
func (r counterReader) readStack(iface string) {
	for prefix, folder := range r.readInterfaces(iface, iface, maxStacking) {
		if number(folder, "type") != unix.ARPHRD_INFINIBAND {
			continue
		}
		port := strconv.FormatInt(number(folder, "dev_port")+1, 10)
		found, _ := filepath.Glob(filepath.Join(folder, "device/infiniband/*/ports", port))
		for _, portFolder := range found {
			r.readPort(prefix, portFolder)
		}
	}
}
