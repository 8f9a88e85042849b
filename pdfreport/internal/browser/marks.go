package browser

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/pdfreport/internal/pages"
	"linktest/results"
)

// mark is a set of cells: those of some ranks, and single ones.
type mark struct {
	Runs  [][2]int32 `json:",omitempty"` // of positions: the first, and the one after the last
	Reach reach      `json:",omitempty"`
	Cells [][2]int32 `json:",omitempty"` // row and column
	Sweep int        // that shows it, or results.Unknown
	Fault bool       `json:",omitempty"`

	Expected *float64 `json:",omitempty"` // the time that a finding's cells should have
}

// reach says which cells of its ranks a mark has.
type reach string

const (
	anyEnd   reach = ""
	oneEnd   reach = "one"  // those that leave the set, as through an uplink
	bothEnds reach = "both" // those between its hosts
)

// maxPortCells of those that crossed a switch's port are marked.
const maxPortCells = 256

func runsOf(r *pages.Report, ranks []int) (runs [][2]int32) {
	positions := make([]int32, len(ranks))
	for i, rank := range ranks {
		positions[i] = r.Layout.Position[rank]
	}
	slices.Sort(positions)
	for _, position := range slices.Compact(positions) {
		if last := len(runs) - 1; last >= 0 && runs[last][1] == position {
			runs[last][1]++
		} else {
			runs = append(runs, [2]int32{position, position + 1})
		}
	}
	return runs
}

func cellOf(r *pages.Report, from, to int) [2]int32 {
	return [2]int32{r.Layout.Position[from], r.Layout.Position[to]}
}

func findingMarks(r *pages.Report) []mark {
	marks := []mark{}
	if r.Verdict == nil {
		return marks
	}
	for i := range r.Verdict.Findings {
		marks = append(marks, markOf(r, &r.Verdict.Findings[i]))
	}
	return marks
}

func markOf(r *pages.Report, f *diagnose.Finding) mark {
	m := mark{Runs: runsOf(r, f.Ranks), Sweep: f.Sweep, Fault: f.Severity == diagnose.Fault, Expected: f.Expected}
	// A part that carries no data is of the kind unreachable, and only its ID says what it is.
	is := func(kind diagnose.Kind) bool { return f.Kind == kind || strings.HasPrefix(f.ID, string(kind)+":") }
	switch {
	case is(diagnose.KindCable):
		m.Runs = nil // the ranks below it reach most others by other cables
	case is(diagnose.KindPair):
		m.Reach = bothEnds
	case is(diagnose.KindUplink):
		m.Reach = oneEnd
	}
	if len(m.Runs) == 0 || m.Reach == bothEnds {
		for _, pair := range f.Pairs {
			m.Cells = append(m.Cells, cellOf(r, pair[0], pair[1]))
		}
	}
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
		all[strings.ToLower(name)] = &mark{Runs: runsOf(r, members), Sweep: results.Unknown}
	}
	addTracedPorts(all, r)
	if r.Verdict == nil {
		return all
	}
	for i := range r.Verdict.Findings {
		f := &r.Verdict.Findings[i]
		for _, port := range f.Ports {
			if name := strings.ToLower(port); all[name] == nil {
				all[name] = new(markOf(r, f))
			}
		}
	}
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

// addTracedPorts gives each router's address, and its port's name, the cells whose probes it answered.
func addTracedPorts(all map[string]*mark, r *pages.Report) {
	for i := range r.Run.Sweeps {
		for _, path := range r.Run.Sweeps[i].Paths {
			cell := cellOf(r, path.From, path.To)
			for _, hop := range slices.Concat(path.Out, path.Back) {
				for _, name := range []string{hop, strings.ToLower(r.Run.PortNames[hop])} {
					if name == "" {
						continue
					}
					if all[name] == nil {
						all[name] = &mark{Sweep: i}
					}
					if m := all[name]; m.Sweep == i && len(m.Cells) < maxPortCells && !slices.Contains(m.Cells, cell) {
						m.Cells = append(m.Cells, cell)
					}
				}
			}
		}
	}
}
