package locate

import "math"

const (
	// loadedShare of slow cells, left over after all suspects, shows flows that collide.
	loadedShare = 0.15
	// loadedSuspects on the ways between leaves are likelier to be busy than broken.
	loadedSuspects = 5
	// maxLoaded parts of a congested fabric are retested.
	maxLoaded = 8
)

// congested says whether collisions, and not a few faults, make most of the slow cells.
func (f *field) congested() bool {
	if f.Run.Settings.Serial || f.Shared || f.sweep.MessageBytes < bulkBytes/16 {
		return false
	}
	ways := 0
	for _, s := range f.suspects {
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

// load sums how far the cells through something lie above the mean of their classes.
type load struct {
	count
	sum float64
}

// findLoaded picks the cables, switches and uplinks whose cells are slowest on
// average. Where flows collide, whole cables are slow without being at fault, so
// only retests decide; this chooses those that are worth them.
func (f *field) findLoaded() {
	for range maxLoaded {
		parts, groups := f.tallyLoads()
		var best *Suspect
		most := 0.0
		consider := func(l load, s *Suspect) {
			z := l.sum / math.Sqrt(float64(l.n))
			if s.Shape != ACable {
				// A bad cable raises the mean of its switches as well.
				z *= 0.8
			}
			if suspicious(l.count) && l.sum > 0.3*f.least*float64(l.n) && z > most {
				best, most = s, z
			}
		}
		for g, l := range groups {
			if f.byGroup[int32(g)] == nil && len(f.Layout.Groups[g].Ends) > 1 {
				consider(l, &Suspect{Shape: AnUplink, Groups: []int{g}})
			}
		}
		for i, l := range parts {
			if l.slow > 0 && !f.taken(i) && !f.isLane(i) {
				consider(l, f.part(i))
			}
		}
		if best == nil {
			return
		}
		f.adopt(best)
	}
}

func (f *field) tallyLoads() (parts, groups []load) {
	var mean [classes]float64
	var size [classes]float64
	for e := range f.live {
		size[e.class]++
		mean[e.class] += (f.norms.excess(e) - mean[e.class]) / size[e.class]
	}
	add := func(l *load, e *edge) {
		l.add(f.norms.isSlow(e))
		l.sum += f.norms.excess(e) - mean[e.class]
	}
	groups = make([]load, len(f.Layout.Groups))
	for e := range f.live {
		for level, groupOf := range f.Layout.Levels {
			g, h := groupOf[f.endOf[e.from]], groupOf[f.endOf[e.to]]
			for _, at := range [2]int32{g, h} {
				if g != h && at >= 0 && f.Layout.Groups[at].Level == level {
					add(&groups[at], e)
				}
			}
		}
	}
	if f.routed {
		parts = make([]load, f.parts())
		f.eachPart(func(part int, e *edge) { add(&parts[part], e) })
	}
	return parts, groups
}
