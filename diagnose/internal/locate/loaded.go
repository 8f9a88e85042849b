package locate

const (
	// loadedShare of slow cells, left over after all suspects, shows flows that collide.
	loadedShare = 0.15
	// loadedSuspects on the ways between leaves are likelier to be busy than broken.
	loadedSuspects = 5
)

// canCollide says whether the sweep's pairs can have filled a link that they share.
func (f *field) canCollide() bool {
	return !f.Run.Settings.Serial && !f.Shared && f.sweep.MessageBytes >= bulkBytes/16
}

// sharedWay says whether a suspect is a whole way between leaves, which an oversubscribed fabric fills.
func (f *field) sharedWay(s *Suspect) bool {
	return s.Shape == AnUplink || s.Shape == ASwitch && (len(s.Groups) == 0 || f.Layout.Groups[s.Groups[0]].Level > 0)
}

// congested says whether collisions, and not a few faults, make most of the slow cells.
func (f *field) congested() bool {
	ways := 0
	for _, s := range f.suspects {
		if s.Shape == AnUplink && s.Cells == 0 {
			// Every cell through it passes another slow uplink.
			return true
		}
		if s.Status != Minor && (s.Shape == ACable || s.Shape == AnUplink) {
			ways++
		}
	}
	var left count
	for e := range f.live {
		if e.class > sameLeaf {
			left.add(f.stark(e))
		}
	}
	return ways >= loadedSuspects || left.share() > loadedShare
}

// trustsSweep says whether an end's slow cells may stand in for retests that it did not get:
// some are on its own leaf, where flows do not collide, or nobody got any.
func (f *field) trustsSweep(s *Suspect) bool {
	return !f.loaded || s.nearCells > 0 && f.Layout.Map != nil || len(f.sweep.Retests) == 0
}

// fasterThanNorm says whether the retests show collisions so even that the sweep took them for normal.
func (f *field) fasterThanNorm() bool {
	var faster count
	for _, t := range f.retests() {
		if excess := f.norms.excess(&t.edge); excess < f.least {
			faster.add(excess < -f.least)
		}
	}
	return faster.slow >= 2 && faster.share() >= 0.3
}

// easedAlone says whether the retests show collisions that the sweep took for faults:
// much of what passes the suspects across leaves is faster alone than it was under load.
func (f *field) easedAlone() bool {
	var eased count
	var suspects variety
	for i, s := range f.suspects {
		for _, t := range s.verdicts {
			faster := t.first-f.norms.excess(&t.edge) > f.least
			if s.Shape == APair || s.Shape == ARank || t.class == sameLeaf && len(f.Layout.Groups) > 1 {
				continue
			}
			if eased.add(faster); faster {
				// One host that is fine alone was busy, more likely.
				if suspects.see(int32(i)); s.Shape != AnEnd {
					suspects.several = true
				}
			}
		}
	}
	return suspects.several && eased.slow >= 2 && eased.share() >= 0.3
}
