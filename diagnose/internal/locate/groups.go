package locate

import (
	"math"
	"slices"
)

// findGroups looks, from the top down, for groups whose every host is slow to the
// outside. If they are also slow among themselves it is their switch; else its uplink.
func (f *field) findGroups() {
	for level := len(f.Layout.Levels) - 1; level >= 0; level-- {
		switches, uplinks := f.slowGroups(level)
		if len(switches) > 0 {
			f.adopt(switches...)
			_, uplinks = f.slowGroups(level)
		}
		// A bad host below must not make up the rest of an uplink that is slow in part.
		if len(uplinks) > 0 && f.routed && f.findEnds(true) {
			_, uplinks = f.slowGroups(level)
		}
		f.adopt(f.mergeSiblings(uplinks)...)
	}
}

func (f *field) slowGroups(level int) (switches, uplinks []*Suspect) {
	groups, groupOf := f.Layout.Groups, f.Layout.Levels[level]
	outer := make([]sided, len(f.Ends))
	inner := make([]count, len(groups))
	beyond := make([]variety, len(groups))
	for e := range f.live {
		p, q, slow := f.endOf[e.from], f.endOf[e.to], f.norms.isSlow(e)
		g, h := groupOf[p], groupOf[q]
		if g == h {
			if g >= 0 && (level == 0 || f.Layout.Levels[level-1][p] != f.Layout.Levels[level-1][q]) {
				inner[g].add(slow)
			}
			continue
		}
		outer[p][0].add(slow)
		outer[q][1].add(slow)
		if g >= 0 {
			beyond[g].see(f.HostOf[e.to])
		}
		if h >= 0 {
			beyond[h].see(f.HostOf[e.from])
		}
	}
	var parts []count
	for g, group := range groups {
		if group.Level != level || !beyond[g].several {
			continue
		}
		var all sided
		for _, end := range group.Ends {
			all = sided{all[0].plus(outer[end][0]), all[1].plus(outer[end][1])}
		}
		side, slow := f.slowSide(all)
		if !slow || !f.allSlow(group.Ends, outer, side) {
			continue
		}
		if inner[g].share() >= pure {
			switches = append(switches, &Suspect{Shape: ASwitch, Groups: []int{g}})
			continue
		}
		if f.routed && parts == nil {
			parts = f.tallyParts()
		}
		if s := (&Suspect{Shape: AnUplink, Groups: []int{g}, Side: side}); !f.routed || !f.oneCableExplains(s, all.of(Both), parts) {
			uplinks = append(uplinks, s)
		}
	}
	return switches, uplinks
}

// allSlow says whether several hosts are slow, and next to none is not.
func (f *field) allSlow(ends []int32, cells []sided, side Side) bool {
	var hosts variety
	var tested count
	for _, end := range ends {
		if c := cells[end].of(side); c.n > 0 {
			hosts.see(f.Ends[end].Host)
			tested.add(c.share() >= pure-0.05)
		}
	}
	return hosts.several && tested.share() >= 0.97
}

// children returns the groups directly below one, or the topmost for -1.
func (f *field) children(parent int) []int {
	var children []int
	for g, group := range f.Layout.Groups {
		if group.Parent == parent {
			children = append(children, g)
		}
	}
	return children
}

// mergeSiblings replaces the uplinks of all children of a switch by that switch.
// With two children, nothing tells their uplinks apart, and both are named.
func (f *field) mergeSiblings(uplinks []*Suspect) []*Suspect {
	families := map[int][]*Suspect{}
	for _, s := range uplinks {
		parent := f.Layout.Groups[s.Groups[0]].Parent
		families[parent] = append(families[parent], s)
	}
	var merged []*Suspect
	for _, s := range uplinks {
		parent := f.Layout.Groups[s.Groups[0]].Parent
		family := families[parent]
		switch {
		case len(family) < 2 || len(family) < len(f.children(parent)):
			merged = append(merged, s)
		case s != family[0]:
		case len(family) == 2:
			s.Groups = append(s.Groups, family[1].Groups[0])
			merged = append(merged, s)
		case parent >= 0:
			merged = append(merged, &Suspect{Shape: ASwitch, Groups: []int{parent}})
		default:
			merged = append(merged, family...)
		}
	}
	return merged
}

// maxPartial bounds the search for partly slow uplinks, each of which costs a scan.
const maxPartial = 32

// findPartialUplinks looks for groups whose way up is slow for far more pairs than
// are slow elsewhere, as when one of several cables is bad and the routes are not known.
func (f *field) findPartialUplinks() {
	for range maxPartial {
		g := f.mostHit()
		if g < 0 {
			return
		}
		f.adopt(&Suspect{Shape: AnUplink, Groups: []int{g}, Partial: true})
	}
}

// mostHit returns the group with the greatest significant excess of slow cells on its way up, or -1.
func (f *field) mostHit() int {
	groups := f.Layout.Groups
	best, most := -1, 0.0
	outer := make([]count, len(groups))
	within, beyond := make([]variety, len(groups)), make([]variety, len(groups))
	for level, groupOf := range f.Layout.Levels {
		clear(outer)
		var crossing count
		for e := range f.live {
			g, h, slow := groupOf[f.endOf[e.from]], groupOf[f.endOf[e.to]], f.stark(e) && !e.spiky
			if g == h && g >= 0 {
				continue
			}
			crossing.add(slow)
			for _, at := range [2][3]int32{{g, e.from, e.to}, {h, e.to, e.from}} {
				if at[0] < 0 {
					continue
				}
				if outer[at[0]].add(slow); slow {
					within[at[0]].see(f.HostOf[at[1]])
					beyond[at[0]].see(f.HostOf[at[2]])
				}
			}
		}
		for g, c := range outer {
			rest := crossing.minus(c)
			rate := (float64(rest.slow) + 1) / (float64(rest.n) + 2)
			taken := slices.ContainsFunc(f.byGroup[int32(g)], func(s *Suspect) bool { return s.Partial })
			if groups[g].Level != level || taken || !beyond[g].several || !within[g].several && !f.soleVictim(c) ||
				c.slow < 8 || c.share() < 1.5*rate || !significant(surprise(float64(c.slow)/2, float64(c.n)/2, rate), len(groups)) {
				continue
			}
			// A higher group must explain clearly more than a lower one that it contains.
			if excess := (float64(c.slow) - rate*float64(c.n)) * math.Pow(0.85, float64(level)); excess > most {
				best, most = g, excess
			}
		}
	}
	return best
}

// soleVictim says whether so many slow cells of one host may stand for its leaf's uplink. Routes
// often give each host a way down of its own. For failed cells, the host is the likelier cause.
func (f *field) soleVictim(c count) bool { return f.norms[sameLeaf].least != failed && c.slow >= 16 }
