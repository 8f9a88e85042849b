package model

import (
	"math"
	"slices"
)

// The search asks which flows are slow, and not by how much. Parts that then turn out equally slow may be one fault.

// EquallySlow reports whether two culprits differ by less than matters.
func (s *Study) EquallySlow(a, b *Culprit) bool {
	return math.Abs(a.fault.size-b.fault.size) < s.cutoff
}

// findAlike notes the ports that are equally slow and whose switches are not known. They could be sound
// hosts behind one slow uplink, and none is confirmed until it was slow in a retest with another of them.
func (s *Study) findAlike() {
	const maxAlike = 64
	ports := slices.DeleteFunc(slices.Clone(s.Slow), func(c *Culprit) bool {
		return c.Kind != Port || s.Layout.Knows(c.A)
	})
	for _, c := range ports {
		for _, other := range ports {
			if other != c && len(c.Alike) < maxAlike && s.EquallySlow(other, c) {
				c.Alike = append(c.Alike, other.A)
			}
		}
		if len(c.Alike) > 0 && !s.retestedWith(c, c.Alike) {
			c.Status = min(c.Status, Found)
		}
		if s.couldFillASwitch(append([]int32{c.A}, c.Alike...)) {
			// A slow switch of theirs would look the same, and is taken to be as likely as a bad batch in one rack.
			c.weighAgainst(1)
		}
	}
}

// couldFillASwitch reports whether some ends are on a few hosts that follow one another by name.
func (s *Study) couldFillASwitch(ends []int32) bool {
	const fewest = 3
	var names []string
	for _, end := range ends {
		names = append(names, s.Hosts[s.Ends[end].Host].Name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	between := 0
	for _, host := range s.Hosts {
		between += count(names[0] <= host.Name && host.Name <= names[len(names)-1])
	}
	return len(names) >= fewest && 2*len(names) <= len(s.Hosts) && between == len(names)
}

func (s *Study) retestedWith(c *Culprit, ends []int32) bool {
	return slices.ContainsFunc(s.visits[c.fault.part], func(v visit) bool {
		f := &s.flows[v.flow]
		return len(f.retests) > 0 && (slices.Contains(ends, s.endOf[f.from]) || slices.Contains(ends, s.endOf[f.to]))
	})
}

// doubtSwitches weighs each slow switch against a fault on each port below it, which looks no different.
// That is as likely as the share of the other ports that are about as slow makes it.
func (s *Study) doubtSwitches() {
	for _, c := range s.Slow {
		below := s.EndsOf(c.Part)
		if c.Kind == Tier {
			below = s.Layout.Groups[c.A].Ends
		}
		if c.Kind != Tier && (c.Kind != Switch || len(below) == 0) {
			continue
		}
		ports := 0
		for _, other := range s.Slow {
			ports += count(other.Kind == Port && s.EquallySlow(other, c))
		}
		share := float64(ports) / float64(max(len(s.Ends)-len(below), ports, 1))
		c.weighAgainst(math.Pow(share, float64(len(below))) / math.Exp(s.slow.logPrior(c.fault)))
	}
}

// findDetours notes the faults on some paths between switches that are as slow as a wider one. Where no cables are
// known, those paths may lead through it, as in a torus that Slurm has as a tree.
func (s *Study) findDetours() {
	if len(s.Cables) > 0 {
		return
	}
	for _, wide := range s.Slow {
		if wide.Kind != Switch && wide.Kind != Uplink || wide.Status < Found || !wide.fault.matters {
			continue
		}
		for _, c := range s.Slow {
			isNarrower := c.Share < 1 && wide.Share == 1 || s.isOfLeaves(c.Part)
			if isNarrower && s.EquallySlow(c, wide) {
				c.Through = wide
			}
		}
	}
}
