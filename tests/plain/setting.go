package plain

import (
	"math/rand/v2"
	"slices"
)

// Shape is how the switches are cabled.
type Shape string

// The shapes.
const (
	FatTree   Shape = "fat tree"
	Dragonfly Shape = "dragonfly"
	Torus     Shape = "torus"
)

// Knowledge is what the check is told of the fabric.
type Knowledge string

// What the check may be told.
const (
	Nothing Knowledge = "no topology"
	Tree    Knowledge = "Slurm's tree"
	Routes  Knowledge = "cables and routes"
)

// Retests says which cells are measured again.
type Retests string

// The ways to retest.
const (
	Planned   Retests = "planned retests"
	OneRound  Retests = "one round of retests"
	Slowest   Retests = "a retest of each slowest pair"
	NoRetests Retests = "no retests"
)

// Plant is a sort of fault.
type Plant string

// The sorts of fault. Only a fat tree has uplinks and spines.
const (
	Host     Plant = "host"
	LateHost Plant = "mid-sweep" // a host that turns slow in the middle of a sweep
	Pair     Plant = "pair"
	Cable    Plant = "cable"
	Uplink   Plant = "uplink"
	Leaf     Plant = "leaf"
	Spine    Plant = "spine"
)

// The message sizes, in bytes.
const (
	small = 8
	large = 1 << 20
)

// Setting describes a run. The same setting gives the same sweeps, whatever the check plans.
type Setting struct {
	Scenario  string
	Seed      uint64
	Shape     Shape
	Knowledge Knowledge
	Retests   Retests
	Sizes     []int64
	Plants    []Plant
	Noise     float64 // the scale of a measurement's scatter, as a share of its time; 0 for exact times
	Uneven    bool    // a fault has another factor for each pair
}

// Scenarios are the kinds of run.
var Scenarios = []string{"sound", "host", "mid-sweep", "pair", "cable", "uplink", "leaf", "spine",
	"several", "delivery-day"}

// Draw returns a setting of one of the Scenarios.
func Draw(scenario string, seed uint64) Setting {
	rng := rand.New(rand.NewPCG(seed, uint64(slices.Index(Scenarios, scenario))))
	s := Setting{
		Scenario:  scenario,
		Seed:      rng.Uint64(),
		Shape:     pick(rng, FatTree, FatTree, Dragonfly, Torus),
		Knowledge: pick(rng, Nothing, Tree, Routes, Routes),
		Retests:   pick(rng, Planned, OneRound, Slowest, NoRetests),
		Sizes:     pick(rng, []int64{small}, []int64{large}, []int64{large}, []int64{small, large}),
		Noise:     pick(rng, 0.005, 0.01, 0.02),
	}
	switch scenario {
	case "sound":
	case "several":
		s.Plants = []Plant{Host, pick(rng, Host, Pair, Cable), pick(rng, Pair, Cable, Cable, Uplink, Leaf, Spine)}
	case "delivery-day":
		s.Plants = []Plant{Host, Host, Host, Host, Host, Cable, Cable, Cable}
	default:
		s.Plants = []Plant{Plant(scenario)}
	}
	if slices.Contains(s.Plants, Uplink) || slices.Contains(s.Plants, Spine) {
		s.Shape = FatTree
	}
	return s
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
