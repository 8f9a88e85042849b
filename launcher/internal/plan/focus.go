package plan

import (
	"slices"
	"strings"
)

// Focus makes some pairs the only ones of every sweep. In a step, each host is in one pair at most.
func (p *Plan) Focus(suspects []string, pairs []Pair) {
	p.Settings.Focus, p.Settings.Rounds = strings.Join(suspects, " "), 0
	var steps [][]Pair
	var busy []map[int32]bool // by step and host
	seen := map[Pair]bool{}
	for _, pair := range pairs {
		if seen[pair] {
			continue
		}
		seen[pair] = true
		a, b := p.hosts[pair.A], p.hosts[pair.B]
		step := slices.IndexFunc(busy, func(hosts map[int32]bool) bool { return !hosts[a] && !hosts[b] })
		if step < 0 || p.Settings.Serial {
			step = len(steps)
			steps, busy = append(steps, nil), append(busy, map[int32]bool{})
		}
		steps[step] = append(steps[step], pair)
		busy[step][a], busy[step][b] = true, true
	}
	for sweep := range p.Sweeps {
		wanted := [][]Pair{}
		for _, step := range steps {
			step = slices.DeleteFunc(slices.Clone(step), func(pair Pair) bool { return !p.Wanted(sweep, pair) })
			if len(step) > 0 {
				wanted = append(wanted, step)
			}
		}
		p.Sweeps[sweep].Cover = wanted
	}
}
