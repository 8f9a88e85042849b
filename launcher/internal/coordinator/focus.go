package coordinator

import (
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/internal/facts/hosts"
	"linktest/launcher/internal/focus"
	"linktest/launcher/internal/plan"
)

// planFocus has each suspect meet its partners, and those each other, which shows whether they are good.
func (pl *planner) planFocus() error {
	machines := hosts.Group(hosts.Names(pl.roster.ranks))
	suspects, err := pl.findSuspects(machines)
	if err != nil {
		return err
	}
	leafOfRank, err := diagnose.Leaves(pl.run, pl.judge)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	var candidates []string
	leaves, ranksOf := map[string]int{}, map[string][]int{}
	for h, name := range machines.Names {
		ranks := machines.Ranks[h]
		leaves[name], ranksOf[name] = leafOfRank[ranks[0]], ranks
		if !slices.Contains(suspects, name) && pl.roster.addresses[ranks[0]] != "" {
			candidates = append(candidates, name)
		}
	}
	if len(candidates) < 2 {
		return exit.Usagef("--focus needs two other hosts as partners, and the run has %d; "+
			"'linktest submit --focus' picks them", len(candidates))
	}
	var pairs []plan.Pair
	for _, suspect := range suspects {
		group := append([]string{suspect}, focus.Partners(suspect, candidates, leaves)...)
		for i, a := range group {
			for _, b := range group[i+1:] {
				pairs = append(pairs, pairsBetween(ranksOf[a], ranksOf[b])...)
			}
		}
	}
	pl.plan.Focus(suspects, pairs)
	partners := focus.AllPartners(suspects, candidates, leaves)
	pl.incidents.note("testing %s against %s", hostlist.Fold(suspects), hostlist.Fold(hostlist.Sorted(partners)))
	return nil
}

// findSuspects returns the result's names for the hosts of --focus, which may be Slurm's or lack the domain.
func (pl *planner) findSuspects(machines hosts.Set) (suspects []string, err error) {
	short := func(name string) string {
		name, _, _ = strings.Cut(strings.ToLower(name), ".")
		return name
	}
	known := map[string]string{}
	for _, name := range machines.Names {
		known[short(name)] = name
	}
	for h, name := range machines.Names {
		known[name], known[pl.roster.ranks[machines.Ranks[h][0]].Node] = name, name
	}
	for _, typed := range pl.profile.Focus {
		name, found := known[typed]
		if !found {
			name, found = known[short(typed)]
		}
		if !found {
			return nil, exit.Usagef("--focus: %s is not among the run's hosts, %s", typed,
				hostlist.Fold(hostlist.Sorted(machines.Names)))
		}
		suspects = append(suspects, name)
	}
	return hostlist.Sorted(suspects), nil
}

// pairsBetween gives each rank of two hosts a partner on the other, so that all their adapters are tested.
func pairsBetween(a, b []int) (pairs []plan.Pair) {
	for i := range max(len(a), len(b)) {
		x, y := int32(a[i%len(a)]), int32(b[i%len(b)])
		pairs = append(pairs, plan.Pair{A: min(x, y), B: max(x, y)})
	}
	return pairs
}
