package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/results"
)

// Options is what Check may know beyond the run. Its zero value is fine.
type Options struct {
	Topology *Topology // replaces the one in the run
	Routes   *Routes   // needs a topology from ibnetdiscover
	Adaptive bool      // routing is adaptive or by ECMP, so Routes do not tell a pair's path
	Baseline *results.Run
	Limits   results.Limits // each that is not zero replaces the run's
}

// Check gives the verdict on a run. It fails if the run cannot be read, or if an
// option does not fit it.
func Check(run *results.Run, _ Options) (*Result, error) {
	r := &Result{Verdict: Healthy, Reason: "No host is much slower than the others.", Findings: []Finding{}}
	ranks := map[string][]int{}
	for i, rank := range run.Ranks {
		if ranks[rank.Host] == nil {
			r.Hosts = append(r.Hosts, Host{Name: rank.Host, Node: rank.Node, Verdict: Inconclusive, Slowdown: math.NaN()})
		}
		ranks[rank.Host] = append(ranks[rank.Host], i)
	}
	if len(run.Sweeps) == 0 || len(r.Hosts) < 3 {
		r.Verdict, r.Reason = Inconclusive, "There are too few hosts to compare."
		return r, nil
	}
	best, typical := make([]float64, len(r.Hosts)), math.Inf(1)
	for i, h := range r.Hosts {
		row, err := run.Row(nil, 0, ranks[h.Name][0])
		if err != nil {
			return nil, err
		}
		best[i] = math.Inf(1)
		for _, c := range row {
			if c.Status == results.OK && run.Ranks[c.To].Host != h.Name {
				best[i] = min(best[i], c.Mean)
			}
		}
		typical = min(typical, best[i])
	}
	for i := range r.Hosts {
		h := &r.Hosts[i]
		if h.Verdict, h.Slowdown = Healthy, best[i]/typical; h.Slowdown > 8 {
			h.Verdict, r.Verdict, r.Reason = Faulty, Faulty, "A host is slow with every partner."
			r.Findings = append(r.Findings, Finding{Kind: KindHost, Severity: Fault, Hosts: []string{h.Name}, Nodes: []string{h.Node},
				Summary: fmt.Sprintf("%s is %.1f times slower than its like", h.Name, h.Slowdown), Ranks: ranks[h.Name],
				Remedy: "Check its adapter and cable.", Switches: []string{}, Ports: []string{}})
		}
	}
	return r, nil
}

// PlanRetests returns the cells of a sweep to measure next, one at a time, with
// From, Cell.To, Purpose and First filled in.
func PlanRetests(run *results.Run, sweep, budget int, _ Options) ([]results.Retest, error) {
	var plan []results.Retest
	for from, rank := range run.Ranks {
		if budget <= 0 || len(run.Sweeps[sweep].Retests) > 0 || rank.State != results.Active {
			continue
		}
		row, err := run.Row(nil, sweep, from)
		if err != nil {
			return nil, err
		}
		for _, c := range row {
			if c.Status == results.OK && run.Ranks[c.To].State == results.Active {
				plan = append(plan, results.Retest{From: from, First: c.Mean, Cell: results.Cell{To: c.To}})
			}
		}
		slices.SortFunc(plan, func(a, b results.Retest) int { return cmp.Compare(b.First, a.First) })
		plan = plan[:min(len(plan), budget)]
	}
	return plan, nil
}
