package drain

import (
	"cmp"
	"fmt"
	"slices"

	"linktest/diagnose"
	"linktest/internal/facts/alike"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

// Original is the test that drained some nodes.
type Original struct {
	Run      *results.Run
	Result   *diagnose.Result   // as the drain saw it
	Baseline *results.Run       // that it was compared with, or nil
	Tests    []*profile.Profile // the first repeats it, and any other is the user's addition
	Close    func()
}

// faultsOf returns the faults that name a node.
func (o *Original) faultsOf(node string) []diagnose.Finding {
	return slices.DeleteFunc(slices.Clone(o.Result.Findings), func(f diagnose.Finding) bool {
		return f.Severity != diagnose.Fault || !slices.Contains(f.Nodes, node)
	})
}

// provenFirst puts the candidates in front that the test found healthy. Its baseline and classes know them.
func (o *Original) provenFirst(candidates []string) []string {
	healthy := map[string]bool{}
	for _, host := range o.Result.Hosts {
		healthy[host.Node] = host.Verdict == diagnose.Healthy
	}
	var proven, others []string
	for _, node := range candidates {
		if healthy[node] {
			proven = append(proven, node)
		} else {
			others = append(others, node)
		}
	}
	return append(proven, others...)
}

// shortfall says why a run, which has this result, could not have shown a node's faults. It is empty if it could.
func (o *Original) shortfall(node string, run *results.Run, result *diagnose.Result) string {
	if was, now := alike.ConditionsOf(o.Run), alike.ConditionsOf(run); was != now {
		const plain = "the defaults"
		return fmt.Sprintf("it ran with %s, not %s", cmp.Or(now.String(), plain), cmp.Or(was.String(), plain))
	}
	if isCompared(node, o.Result) && !isCompared(node, result) {
		return "the baseline has none of the partners"
	}
	for _, was := range o.sweepsToRepeat(node) {
		was.Hosts = 0 // all hosts of a recheck stand for a group of a scaling study
		test := alike.TestOf(&was).WithNetwork()
		like := alike.Find(run, &was)
		if like < 0 {
			return "it did not measure " + test
		}
		used := devicesOf(node, run, &run.Sweeps[like])
		for _, device := range devicesOf(node, o.Run, &was) {
			if !slices.Contains(used, device) {
				return fmt.Sprintf("it did not use %s for %s", device, test)
			}
		}
	}
	return ""
}

// sweepsToRepeat returns those of pairs, and any other that shows a fault of the node.
// The others run too, but may change with the number of hosts, as an incast does.
func (o *Original) sweepsToRepeat(node string) (sweeps []results.Sweep) {
	faults := o.faultsOf(node)
	for i, sweep := range o.Run.Sweeps {
		showsFault := slices.ContainsFunc(faults, func(f diagnose.Finding) bool { return f.Sweep == i })
		if showsFault || sweep.Pattern == results.Pairs {
			sweeps = append(sweeps, sweep)
		}
	}
	return sweeps
}

// isCompared reports whether a node was set against a baseline, which takes a partner that is in it too.
func isCompared(node string, r *diagnose.Result) bool {
	if r.Comparison == nil || len(r.Comparison.Hosts) < 2 {
		return false
	}
	return slices.ContainsFunc(r.Hosts, func(h diagnose.Host) bool {
		return h.Node == node && slices.Contains(r.Comparison.Hosts, h.Name)
	})
}

func devicesOf(node string, run *results.Run, sweep *results.Sweep) (names []string) {
	for rank, device := range sweep.Devices {
		if run.Ranks[rank].Node == node && device.Name != "" {
			names = append(names, device.Name)
		}
	}
	return names
}
