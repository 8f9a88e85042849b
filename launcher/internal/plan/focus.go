package plan

import (
	"slices"
	"strings"
)

// Focus makes some pairs the only ones of every sweep. In a step, each host is in one pair at most.
func (p *Plan) Focus(suspects []string, pairs []Pair) {
	p.Settings.Focus, p.Settings.Rounds = strings.Join(suspects, " "), 0
	steps := p.pack(pairs, func(rank int32) int32 { return p.hosts[rank] })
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
