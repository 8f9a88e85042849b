package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/internal/facts/counter"
)

// A sound link may damage a bit in 10^12, which on InfiniBand is the customary 120 errors an hour.
// They come in small bursts, so a short run is allowed a few as well.
const (
	soundErrorsPerSecond = 120.0 / 3600
	soundErrorBurst      = 9
)

// rises holds by how much each counter rose.
type rises map[string]uint64

// only returns the counters whose names pass a test.
func (r rises) only(keep func(name string) bool) rises {
	kept := maps.Clone(r)
	maps.DeleteFunc(kept, func(name string, _ uint64) bool { return !keep(name) })
	return kept
}

// String lists the counters, the gravest first.
func (r rises) String() string {
	names := slices.SortedFunc(maps.Keys(r), func(a, b string) int {
		return cmp.Or(cmp.Compare(counter.Find(a).Meaning, counter.Find(b).Meaning), cmp.Compare(a, b))
	})
	for i, name := range names {
		names[i] = fmt.Sprintf("%s by %d", name, r[name])
	}
	return list(names)
}

// events returns how often something of one meaning happened. Counters overlap, so that is the most that any shows.
func (r rises) events(meaning counter.Meaning) uint64 {
	var most uint64
	for name, rise := range r {
		c := counter.Find(name)
		if c.Meaning != meaning {
			continue
		}
		switch c.Name {
		case counter.CarrierChanges:
			rise = (rise + 1) / 2
		case counter.ReceiveErrors:
			for _, undamaged := range append([]string{counter.WrongLengths}, counter.ReceiveOverruns...) {
				rise -= min(rise, r[strings.TrimSuffix(name, c.Name)+undamaged])
			}
		}
		most = max(most, rise)
	}
	return most
}

// asItem says what rises over so many seconds mean for a link, in an item that lacks its subject.
// Its summary, such as "went down 3 times", is empty if they mean nothing.
func (r rises) asItem(seconds float64) item {
	const replace = "Reseat or replace the cable and its transceivers; if that does not help, try another switch port."
	sound := soundErrorBurst + uint64(soundErrorsPerSecond*seconds)
	downs, bursts, damage := r.events(counter.Down), r.events(counter.Burst), r.events(counter.Damage)
	passedOn := r.events(counter.Elsewhere)
	misfits := r.only(func(name string) bool { return strings.HasSuffix(name, counter.WrongLengths) }).events(counter.Loss)
	count := func(n uint64, noun string) string { return units.Count(int(min(n, math.MaxInt)), noun) }
	it := runItem("", KindHost, unclosed, "", replace)
	switch {
	case downs == 1:
		it.Cause, it.Summary = CauseFlapping, "went down once"
	case downs > 1:
		it.Cause, it.Summary = CauseFlapping, "went down "+count(downs, "time")
	case damage > sound:
		it.Cause, it.Summary = CauseErrors, "had "+count(damage, "error")
	case bursts > 0:
		it.Cause, it.Summary = CauseErrors, "had "+count(bursts, "burst")+" of errors"
	case passedOn > sound:
		it.Summary = "received " + count(passedOn, "packet") + " that were damaged on the way"
		it.doubt, it.Remedy = "by a link that is not known", "Look for errors on the switch ports that lead there."
	case misfits > sound:
		it.Cause, it.Summary = CauseMTU, "dropped "+count(misfits, "frame")+" of a wrong length"
		it.doubt, it.Remedy = "which may be above its MTU", "Compare its MTU with that of its partners and its switch port."
	case damage > 0:
		it.Summary = "had " + count(damage, "error") + ", no more than a sound link may"
		it.closed, it.Remedy = remark, "None is needed, unless the count grows from run to run."
	}
	return it
}

// portOf returns the device in the recorded name of a counter.
func portOf(name string) string {
	port, _, _ := strings.Cut(name, "/")
	return port
}

// usedPorts are the devices through which a host's ranks reached the network.
type usedPorts struct {
	names   []string
	unnamed bool // a library chose some, and did not say which
}

func (c *checker) usedPorts(host int32) usedPorts {
	var used usedPorts
	for i := range c.Run.Sweeps {
		sweep := &c.Run.Sweeps[i]
		if !model.OnNetwork(sweep) {
			continue
		}
		for _, rank := range c.Hosts[host].Ranks {
			name := sweep.Rail
			if rank < len(sweep.Devices) {
				name = cmp.Or(sweep.Devices[rank].Name, name)
			}
			// An MPI library is told the interface for TCP, and may still prefer an adapter.
			used.unnamed = used.unnamed || name == "" || sweep.Mode == "mpi"
			for device := range strings.SplitSeq(name, ",") {
				if !slices.Contains(used.names, device) {
					used.names = append(used.names, device)
				}
			}
		}
	}
	return used
}

// has also knows a port such as "mlx5_0:1" by its adapter.
func (u usedPorts) has(port string) bool {
	adapter, _, _ := strings.Cut(port, ":")
	return slices.Contains(u.names, port) || slices.Contains(u.names, adapter)
}

func (u usedPorts) mayHave(port string) bool { return u.unnamed || u.has(port) }

// risesUnderTest returns the counters of the ports that a host may have used, and those of its TCP.
func (c *checker) risesUnderTest(host int32) rises {
	all := c.watched.byHost[host].rises
	if len(all) == 0 {
		return nil
	}
	used := c.usedPorts(host)
	return all.only(func(name string) bool { return portOf(name) == "tcp" || used.mayHave(portOf(name)) })
}

// linkErrors says whether the counters of a host show a fault of its link, which load does not explain.
func (c *checker) linkErrors(host int32) bool {
	return c.risesUnderTest(host).asItem(c.watched.byHost[host].seconds).Cause != ""
}

// citeHost returns what the workers saw on a host, as sentences.
func (c *checker) citeHost(host int32) []string {
	return append(c.citeCounters(host), c.citeLoad(host)...)
}

func (c *checker) citeCounters(host int32) []string {
	risen := c.risesUnderTest(host)
	if len(risen) == 0 {
		return nil
	}
	return []string{"Counters rose on " + c.Hosts[host].Name + ": " + risen.String() + "."}
}

// counterErrors words the ports under test whose link went down or had errors, and those that cannot tell.
func (c *checker) counterErrors() (items []item) {
	downTogether := map[float64]int{} // hosts, by the time of the sample
	for _, h := range c.watched.byHost {
		for _, at := range h.downAt {
			downTogether[at]++
		}
	}
	for i, h := range c.watched.byHost {
		if len(h.rises)+len(h.saturated) == 0 {
			continue
		}
		host := int32(i)
		used := c.usedPorts(host)
		var ports []string
		for name := range h.rises {
			ports = append(ports, portOf(name))
		}
		withOthers := slices.ContainsFunc(h.downAt, func(at float64) bool { return downTogether[at] > 1 })
		for _, port := range sortedSet(ports) {
			if used.mayHave(port) {
				items = append(items, c.portCounters(host, port, used, withOthers)...)
			}
		}
		stuck := slices.DeleteFunc(sortedSet(h.saturated), func(name string) bool {
			return !used.mayHave(portOf(name))
		})
		if len(stuck) > 0 {
			it := saturated(c.Hosts[host].Name, stuck)
			it.ID = "host:" + c.Hosts[host].Name
			c.name(&it, host)
			items = append(items, it)
		}
	}
	return items
}

const mayBeUnused = "and the run may have used that port"

func (c *checker) portCounters(host int32, port string, used usedPorts, downWithOthers bool) []item {
	h, name := &c.watched.byHost[host], c.Hosts[host].Name
	it := h.rises.only(func(counter string) bool { return portOf(counter) == port }).asItem(h.seconds)
	if it.Summary == "" {
		return nil
	}
	it.ID, it.Summary = "host:"+name, fmt.Sprintf("%s: the link of %s %s", name, port, it.Summary)
	it.Evidence = c.citeCounters(host)
	if it.Cause == CauseFlapping && downWithOthers {
		it.Alternatives = []string{"a switch, since links of other hosts went down at the same time"}
	}
	if len(used.names) > 1 {
		it.Adapters = []string{port}
	}
	if !used.has(port) {
		it.doubt = mayBeUnused
	}
	c.name(&it, host)
	return []item{it}
}

// saturated returns an item, without its ID, on something whose counters stand at their maximum.
func saturated(subject string, counters []string) item {
	it := runItem("", KindHost, unclosed, subject+" has counters at their maximum: "+list(counters),
		"Reset them with perfquery -R, and run the test again.")
	it.Cause, it.doubt = CauseErrors, "which can show no new errors"
	return it
}
