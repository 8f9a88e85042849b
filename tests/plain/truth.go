package plain

import (
	"slices"
	"strings"

	"linktest/diagnose"
)

// known says whether the check can tell which flows cross a part.
func (t *Trial) known(part Part) bool {
	switch {
	case part.Kind == diagnose.KindHost || part.Kind == diagnose.KindPair || t.Knowledge == Routes:
		return true
	case t.Knowledge == Tree && t.Shape == FatTree:
		return part.Kind == diagnose.KindUplink || Leaf.fits(part)
	}
	return false
}

// alone returns the flows that a fault slows, and no other fault does.
func (t *Trial) alone(f Fault, flows []Flow) []Flow {
	return slices.DeleteFunc(slices.Clone(flows), func(flow Flow) bool {
		return !slices.Equal(t.Slowing(flow), []Fault{f})
	})
}

// mimics says that the same cells would be slow if a part had the fault instead. Own are those that it slows alone.
func (t *Trial) mimics(part Part, f Fault, own []Flow) bool {
	avoids := func(flow Flow) bool { return !t.Crosses(flow, part) }
	clears := func(flow Flow) bool { return flow.step >= f.Since && !avoids(flow) && len(t.Slowing(flow)) == 0 }
	return !slices.ContainsFunc(own, avoids) && !slices.ContainsFunc(t.Flows, clears)
}

// Distinct says that the data tell a fault's part from every other, so that a verdict must name it.
func (t *Trial) Distinct(f Fault) bool {
	own := t.alone(f, t.Flows)
	if len(own) == 0 || !t.known(f.Part) {
		return false
	}
	// One more slow pair does not stand out among those of a part that the check does not know.
	unknown := func(other Fault) bool { return !t.known(other.Part) }
	if f.Part.Kind == diagnose.KindPair && slices.ContainsFunc(t.Faults, unknown) {
		return false
	}
	a, b := own[0].From, own[0].To
	return !slices.ContainsFunc(slices.Concat(t.paths[a][b].parts, t.paths[b][a].parts), func(part Part) bool {
		return part != f.Part && t.known(part) && t.mimics(part, f, own)
	})
}

// standsFor says that a finding which names a part is as near to a fault as the data allow.
func (t *Trial) standsFor(finding diagnose.Finding, part Part, f Fault) bool {
	switch {
	case part == f.Part:
		return true
	case !t.known(f.Part):
		return t.near(part, f.Part)
	case f.Part.Kind == diagnose.KindUplink && part.Kind == diagnose.KindCable:
		return slices.Contains(switchesOf(part), f.Part.Name)
	}
	own := t.alone(f, t.Flows)
	return len(finding.Alternatives) > 0 && len(own) > 0 && t.mimics(part, f, own)
}

// near says that a part is a pair that crosses the culprit, a host that is plugged into it, or a way up that it is in.
func (t *Trial) near(part, culprit Part) bool {
	switch part.Kind {
	case diagnose.KindPair:
		return slices.ContainsFunc(t.Flows, func(f Flow) bool { return t.Crosses(f, part) && t.Crosses(f, culprit) })
	case diagnose.KindHost:
		for _, a := range t.network.Adapters {
			if a.Host == part.Name {
				return culprit == Part{diagnose.KindSwitch, t.network.Switches[a.Switch].Name}
			}
		}
	case diagnose.KindUplink:
		for leaf, s := range t.network.Switches[:t.network.leaves] {
			named := slices.Contains(part.Names(), s.Name) || slices.Contains(part.Names(), t.network.parent(leaf))
			if named && slices.Contains(switchesOf(culprit), s.Name) {
				return true
			}
		}
	}
	return false
}

// switchesOf returns the two switches of a cable, or the one of an uplink or switch.
func switchesOf(part Part) []string {
	names := part.Names()
	for i, port := range names {
		names[i], _, _ = strings.Cut(port, ":")
	}
	return names
}
