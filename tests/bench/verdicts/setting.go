package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"linktest/results"
)

type shape string

const (
	oneSwitch   shape = "one switch"
	twoLevels   shape = "two levels"
	threeLevels shape = "three levels"
	dragonfly   shape = "dragonfly"
	torus       shape = "torus"
)

type routing string

const (
	static   routing = "static routes"
	hashed   routing = "ECMP"
	adaptive routing = "adaptive routing"
)

// knowledge is what the check is told about the fabric.
type knowledge string

const (
	noTopology knowledge = "no topology"
	slurmTree  knowledge = "Slurm's tree"
	withRoutes knowledge = "cables and routes"
)

// flaw is what is wrong with Slurm's tree.
type flaw string

const (
	tierOmitted flaw = "a tier omitted"
	partialTree flaw = "a leaf missing"
	wrongLeaf   flaw = "a host under the wrong leaf"
)

// Message sizes, in bytes.
const (
	tiny   = 8
	medium = 64 << 10
	large  = 1 << 20
	huge   = 4 << 20
)

const defaultThreshold = 0.15

// setting is a cluster and the way in which it is tested, before any fault is planted.
type setting struct {
	rng *rand.Rand

	shape     shape
	hosts     int // about so many: leaves are filled evenly
	routing   routing
	rate      float64 // of a port, in bytes per second
	hop       float64 // seconds that a switch adds
	spread    float64 // standard deviation of the hosts' speeds
	uneven    bool    // the job has only some of each leaf's hosts
	loneHost  bool    // and only one of the first leaf's
	fibre     bool    // some leaves are at the end of 100 m of fibre
	rails     int
	railsLeaf bool // a host's adapters share a leaf; else each rail has its own leaves
	railsCut  bool // no link joins the rails

	knowledge knowledge
	flaw      flaw
	portRates bool // the run records them
	untraced  bool // routers answer no probes

	sizes     []float64 // of the sweeps, ascending
	kernel    results.Kernel
	samples   int
	ranks     int  // on each adapter
	byRail    bool // one rank a host, and one sweep a rail
	rounds    int  // of a quick screen; 0 for all
	cover     bool // the check chooses the pairs
	passes    int
	noRetests bool
	threshold float64
	onlyAsked bool // no fault is smaller than those that must be named

	noise      float64 // standard deviation of a cell's mean
	collide    bool    // the flows of a step share links
	traffic    bool    // other jobs use the fabric
	noisyCores bool
	sharedCore bool // one host has two ranks on one core
}

// drawSetting returns an ordinary cluster. A scenario then changes what it is about.
func drawSetting(rng *rand.Rand) *setting {
	s := &setting{
		rng:       rng,
		shape:     pick(rng, oneSwitch, twoLevels, twoLevels, twoLevels, threeLevels, threeLevels, dragonfly, torus),
		hosts:     pick(rng, 8, 12, 16, 16, 24, 24, 32, 32, 48, 64),
		routing:   pick(rng, static, static, static, static, adaptive),
		rate:      pick(rng, 12.5e9, 25e9, 50e9),
		hop:       pick(rng, 100e-9, 200e-9, 400e-9),
		spread:    pick(rng, 0.01, 0.02, 0.03),
		uneven:    rng.IntN(3) == 0,
		fibre:     rng.IntN(8) == 0,
		rails:     1,
		knowledge: pick(rng, noTopology, slurmTree, withRoutes),
		portRates: rng.IntN(2) == 0,
		sizes:     pick(rng, [][]float64{{tiny}, {medium}, {large}, {large}, {tiny, large}}...),
		kernel:    results.Semidirectional,
		samples:   20,
		ranks:     1,
		passes:    1,
		threshold: defaultThreshold,
		noise:     pick(rng, 0.01, 0.02, 0.03),
		collide:   rng.IntN(3) == 0,
	}
	if rng.IntN(25) == 0 {
		s.hosts = pick(rng, 128, 128, 256)
	}
	if s.largest() > tiny && rng.IntN(3) == 0 {
		s.kernel = pick(rng, results.Unidirectional, results.Unidirectional, results.Bidirectional)
	}
	return s
}

func (s *setting) largest() float64 { return s.sizes[len(s.sizes)-1] }

// quiet says that a cell of the sweep is as good as a measurement alone.
func (s *setting) quiet() bool {
	return !s.collide && !s.traffic && !s.noisyCores && !s.sharedCore && s.samples > 1
}

func (s *setting) traced() bool { return s.routing == hashed && !s.untraced }

func (s *setting) String() string {
	words := []string{string(s.shape), string(s.routing), string(s.knowledge), string(s.kernel),
		fmt.Sprintf("%.0f B", s.sizes), fmt.Sprintf("%.0f Gbit/s", s.rate*8/1e9),
		fmt.Sprintf("%.0f ns a hop", s.hop*1e9),
		fmt.Sprintf("hosts differ by %.0f%%", 100*s.spread), fmt.Sprintf("%.0f%% noise", 100*s.noise)}
	for _, feature := range []struct {
		present bool
		words   string
	}{
		{s.flaw != "", string(s.flaw)}, {s.portRates, "port rates"}, {s.fibre, "fibre"}, {s.collide, "collisions"},
		{s.traffic, "other jobs"}, {s.noisyCores, "noisy cores"}, {s.noRetests, "no retests"},
		{s.rails > 1, fmt.Sprint(s.rails, " rails")}, {s.railsLeaf, "on one leaf"}, {s.railsCut, "not joined"},
		{s.byRail, "rail by rail"}, {s.cover, "cover"},
	} {
		if feature.present {
			words = append(words, feature.words)
		}
	}
	return strings.Join(words, ", ")
}
