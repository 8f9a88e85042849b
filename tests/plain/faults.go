package plain

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"linktest/diagnose"
)

// The factors of faults.
const (
	leastFactor = 1.3
	mostFactor  = 8.0

	// leastLatencyFactor holds in a run of small messages alone, where less could be a long fibre.
	leastLatencyFactor = 3.0
)

// Fault is a part that multiplies the time of whatever crosses it.
type Fault struct {
	Part   Part
	Factor float64
	Since  int // the first step that it slows, counted through all sweeps
}

var kindOfPlant = map[Plant]diagnose.Kind{
	Host: diagnose.KindHost, LateHost: diagnose.KindHost, Pair: diagnose.KindPair, Cable: diagnose.KindCable,
	Uplink: diagnose.KindUplink, Leaf: diagnose.KindSwitch, Spine: diagnose.KindSwitch,
}

func (p Plant) fits(part Part) bool {
	if part.Kind == diagnose.KindSwitch {
		return strings.HasPrefix(part.Name, string(p))
	}
	return part.Kind == kindOfPlant[p]
}

func (t *Trial) plant(plant Plant, rng *rand.Rand) {
	f := Fault{Part: t.drawPart(plant, rng), Factor: t.drawFactor(rng)}
	if plant == LateHost {
		quarter := t.steps() / 4
		f.Since = rng.IntN(len(t.Sizes))*t.steps() + quarter + rng.IntN(2*quarter)
	}
	t.Faults = append(t.Faults, f)
}

// drawPart returns a sound part that some pair crosses.
func (t *Trial) drawPart(plant Plant, rng *rand.Rand) Part {
	for {
		ranks := rng.Perm(len(t.paths))
		part := pick(rng, t.paths[ranks[0]][ranks[1]].parts...)
		if plant.fits(part) && !t.Planted(part) {
			return part
		}
	}
}

func (t *Trial) drawFactor(rng *rand.Rand) float64 {
	least := leastFactor
	if !slices.Contains(t.Sizes, large) {
		least = leastLatencyFactor
	}
	// Squaring makes mild faults, which are the hard ones, the most common.
	share := rng.Float64()
	return least * math.Pow(mostFactor/least, share*share)
}

// Planted says whether a part has a fault.
func (t *Trial) Planted(part Part) bool {
	return slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.Part == part })
}

// Flow is a cell or a retest.
type Flow struct {
	From, To int  // ranks
	OneWay   bool // else it crosses the way back too
	step     int  // counted through all sweeps; a retest has its sweep's last
}

// Crosses says whether a flow goes through a part.
func (t *Trial) Crosses(flow Flow, part Part) bool {
	if slices.Contains(t.paths[flow.From][flow.To].parts, part) {
		return true
	}
	return !flow.OneWay && slices.Contains(t.paths[flow.To][flow.From].parts, part)
}

// Slowing returns the faults that slow a flow.
func (t *Trial) Slowing(flow Flow) []Fault {
	var faults []Fault
	for _, f := range t.Faults {
		if flow.step >= f.Since && t.Crosses(flow, f.Part) {
			faults = append(faults, f)
		}
	}
	return faults
}

func (t *Trial) factor(f Fault, flow Flow) float64 {
	if !t.Uneven {
		return f.Factor
	}
	pair := min(flow.From, flow.To)*len(t.paths) + max(flow.From, flow.To)
	return t.drawFactor(rand.New(rand.NewPCG(t.Seed, uint64(pair))))
}
