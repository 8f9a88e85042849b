package machine

import (
	"io/fs"
	"maps"
	"path"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"linktest/internal/facts/counter"
	"linktest/results"
)

// Watch says what to read of a host.
type Watch struct {
	Cores      []int // the CPUs of its ranks
	Congestion bool  // also the counters of congestion, which rise all the time
}

// Reading holds a host's counters since it started.
type Reading struct {
	CPUTimes                     // summed over all CPUs
	Cores       map[int]CPUTimes // of those in the Watch
	MemoryStall float64          // seconds of wall time
	Counters    map[string]uint64
}

// CPUTimes are seconds since the host started.
type CPUTimes struct {
	Total, Busy, Steal float64
}

// maxStacking is deeper than a bridge on a VLAN on a bond.
const maxStacking = 4

// Read takes the load of the host and of some CPUs, and the counters of an interface and of every
// adapter's port. What the kernel does not offer is left out.
func (r Root) Read(iface string, watch Watch) *Reading {
	reading := &Reading{Counters: map[string]uint64{}}
	counters := counterReader{sys: r.Sys, congestion: watch.Congestion, values: reading.Counters}
	if iface != "" {
		counters.readStack(iface)
	}
	ports, _ := fs.Glob(r.Sys, rdmaClass+"/*/ports/*")
	for _, folder := range ports {
		name := path.Base(path.Dir(path.Dir(folder))) + ":" + path.Base(folder)
		counters.readPort(name, folder)
		// A RoCE port counts its link's errors on its interface.
		if below := text(r.Sys, folder, "gid_attrs/ndevs/0"); below != "" {
			counters.readInterfaces(name+"/"+below, below, maxStacking)
		}
	}
	for _, adapter := range names(r.Sys, cxiClass) {
		counters.readSlingshot(adapter, path.Join(cxiClass, adapter))
		for _, below := range names(r.Sys, cxiClass, adapter, "device/net") {
			counters.readInterfaces(adapter+"/"+below, below, 0)
		}
	}

	proc, err := procfs.NewFS(r.Proc)
	if err != nil {
		return reading
	}
	if stat, err := proc.Stat(); err == nil {
		reading.CPUTimes = cpuTimes(stat.CPUTotal)
		reading.Cores = make(map[int]CPUTimes, len(watch.Cores))
		for _, core := range watch.Cores {
			reading.Cores[core] = cpuTimes(stat.CPU[int64(core)])
		}
	}
	if pressure, err := proc.PSIStatsForResource("memory"); err == nil && pressure.Some != nil {
		reading.MemoryStall = float64(pressure.Some.Total) * 1e-6
	}
	if self, err := proc.Self(); err == nil {
		if snmp, err := self.Snmp(); err == nil && snmp.RetransSegs != nil {
			reading.Counters["tcp/retransmits"] = uint64(*snmp.RetransSegs)
		}
	}
	return reading
}

// cpuTimes leaves interrupts out of the busy time: they are mostly the test's own packets.
func cpuTimes(c procfs.CPUStat) CPUTimes {
	busy := c.User + c.Nice + c.System
	return CPUTimes{Busy: busy, Steal: c.Steal, Total: busy + c.Steal + c.Idle + c.Iowait + c.IRQ + c.SoftIRQ}
}

// counterReader gathers counters under names such as "bond0/eth1/rx_errors": the device that a
// rank uses, those that it stands on, and the counter.
type counterReader struct {
	sys        fs.FS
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
			figure, _, _ := strings.Cut(text(r.sys, folder, c.Name), "@") // Slingshot adds the time
			if value, err := strconv.ParseUint(figure, 10, 63); err == nil {
				r.values[prefix+"/"+c.Name] = value
				break
			}
		}
	}
}

func (r counterReader) readPort(prefix, folder string) {
	r.read(prefix, counter.OfRDMAPorts, path.Join(folder, "counters"), path.Join(folder, "hw_counters"))
}

// readSlingshot reads the adapter behind an entry of a class.
func (r counterReader) readSlingshot(prefix, entry string) {
	r.read(prefix, counter.OfSlingshot, path.Join(entry, "device/telemetry"))
}

// readInterfaces reads an interface and those below it, such as the members of a bond. It returns
// the folders of all, by their prefixes.
func (r counterReader) readInterfaces(prefix, iface string, depth int) map[string]string {
	folder := path.Join(netClass, iface)
	r.read(prefix, counter.OfInterfaces, path.Join(folder, "statistics"), folder)
	folders := map[string]string{prefix: folder}
	entries, _ := fs.ReadDir(r.sys, folder)
	for _, entry := range entries {
		if lower, found := strings.CutPrefix(entry.Name(), "lower_"); found && depth > 0 {
			maps.Copy(folders, r.readInterfaces(prefix+"/"+lower, lower, depth-1))
		}
	}
	return folders
}

// readStack reads an interface, those below it, and the adapters that carry IP for them.
func (r counterReader) readStack(iface string) {
	for prefix, folder := range r.readInterfaces(iface, iface, maxStacking) {
		r.readSlingshot(prefix, folder)
		if number(r.sys, folder, "type") != unix.ARPHRD_INFINIBAND {
			continue
		}
		port := strconv.FormatInt(number(r.sys, folder, "dev_port")+1, 10)
		found, _ := fs.Glob(r.sys, path.Join(folder, "device/infiniband/*/ports", port))
		for _, portFolder := range found {
			r.readPort(prefix, portFolder)
		}
	}
}

// errorsSoFar returns the counters of a port that tell of its own link and are not zero.
func errorsSoFar(sys fs.FS, port *results.Port) map[string]uint64 {
	counters := counterReader{sys: sys, values: map[string]uint64{}}
	switch {
	case port.LinkLayer == Slingshot:
		counters.readSlingshot("", path.Join(cxiClass, port.Name))
	case port.Adapter():
		counters.readPort("", portFolder(port.Name))
	default:
		counters.readInterfaces("", port.Name, 0)
	}
	var errors map[string]uint64
	for name, value := range counters.values {
		c := counter.Find(name)
		// Every interface has changed its carrier, to come up.
		if value == 0 || c.Meaning >= counter.Loss || c.Name == counter.CarrierChanges {
			continue
		}
		if errors == nil {
			errors = map[string]uint64{}
		}
		errors[c.Name] = value
	}
	return errors
}
