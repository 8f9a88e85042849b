package browser

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/pdfreport/internal/pages"
	"linktest/results"
)

// mark is a set of cells: those of some ranks, and those of single connections.
type mark struct {
	Runs        [][2]int32 `json:",omitempty"` // of positions: the first, and the one after the last
	Leaving     bool       `json:",omitempty"` // only their cells with other ranks count, as through an uplink
	Connections [][2]int32 `json:",omitempty"` // row and column; each has the mirrored cell too, unless OneWay
	OneWay      bool       `json:",omitempty"`
	Sweep       int        // that shows it, or results.Unknown

	// These are of a finding.
	Fault    bool     `json:",omitempty"`
	Ports    []string `json:",omitempty"`
	Expected *float64 `json:",omitempty"` // the time that its cells should have
}

// maxPortConnections of those that crossed a router's port are marked.
const maxPortConnections = 256

func cellOf(r *pages.Report, from, to int) [2]int32 {
	return [2]int32{r.Layout.Position[from], r.Layout.Position[to]}
}

func markOf(r *pages.Report, f *diagnose.Finding) mark {
	ranks, connections := pages.Extent(f)
	m := mark{Runs: r.Layout.Runs(ranks), Sweep: f.Sweep, Fault: f.Severity == diagnose.Fault, Ports: f.Ports,
		Expected: f.Expected}
	m.OneWay = f.Sweep != results.Unknown && r.Run.Sweeps[f.Sweep].Kernel.Streams()
	for _, pair := range connections {
		m.Connections = append(m.Connections, cellOf(r, pair[0], pair[1]))
	}
	// An uplink that carries no data is of the kind unreachable, and only its ID says what it is.
	m.Leaving = f.Kind == diagnose.KindUplink || strings.HasPrefix(f.ID, "uplink:")
	return m
}

// parts returns what a search can find besides hosts.
func parts(r *pages.Report) map[string]*mark {
	ranks := map[string][]int{}
	for i := range r.Run.Sweeps {
		addDevices(ranks, r.Run.Sweeps[i].Devices)
	}
	addSwitches(ranks, r)
	all := map[string]*mark{}
	for name, members := range ranks {
		all[strings.ToLower(name)] = &mark{Runs: r.Layout.Runs(members), Sweep: results.Unknown}
	}
	addTracedPorts(all, r)
	return all
}

func addDevices(ranks map[string][]int, devices []results.Device) {
	for rank, device := range devices {
		for name := range strings.SplitSeq(device.Name, ",") {
			// The list stays sorted, so that further sweeps do not lengthen it.
			if at, known := slices.BinarySearch(ranks[name], rank); !known && name != "" {
				ranks[name] = slices.Insert(ranks[name], at, rank)
			}
		}
	}
}

// addSwitches gives each switch the ranks below it, and each known switch port those of its host.
func addSwitches(ranks map[string][]int, r *pages.Report) {
	if r.Verdict == nil {
		return
	}
	addHost := func(name, host string) {
		if i, ok := r.Layout.Index[host]; ok {
			for _, rank := range r.Layout.Members[i] {
				ranks[name] = append(ranks[name], int(rank))
			}
		}
	}
	parents := map[string][]string{}
	for _, s := range r.Verdict.Switches {
		parents[s.Name] = s.Parents
	}
	for _, leaf := range r.Verdict.Switches {
		seen := map[string]bool{}
		for queue := []string{leaf.Name}; len(queue) > 0 && len(leaf.Hosts) > 0; queue = queue[1:] {
			if name := queue[0]; !seen[name] {
				seen[name], queue = true, append(queue, parents[name]...)
				for _, host := range leaf.Hosts {
					addHost(name, host)
				}
			}
		}
	}
	for _, plug := range r.Verdict.Plugs {
		if plug.SwitchPort > 0 {
			addHost(fmt.Sprint(plug.Switch, ":", plug.SwitchPort), plug.Host)
		}
	}
}

// addTracedPorts gives each router's address, and its port's name, the connections whose probes it answered.
func addTracedPorts(all map[string]*mark, r *pages.Report) {
	for i := range r.Run.Sweeps {
		sweep := &r.Run.Sweeps[i]
		add := func(name string, cell [2]int32) {
			if all[name] == nil {
				all[name] = &mark{Sweep: i, OneWay: sweep.Kernel.Streams()}
			}
			m := all[name]
			if m.Sweep == i && len(m.Connections) < maxPortConnections && !slices.Contains(m.Connections, cell) {
				m.Connections = append(m.Connections, cell)
			}
		}
		for _, path := range sweep.Paths {
			for _, hop := range slices.Concat(path.Out, path.Back) {
				add(hop, cellOf(r, path.From, path.To))
				add(strings.ToLower(r.Run.PortNames[hop]), cellOf(r, path.From, path.To))
			}
		}
	}
	delete(all, "") // silent hops, and ports without a name
}
