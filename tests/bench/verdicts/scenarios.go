package main

import (
	"slices"

	"linktest/results"
)

// scenario is one row of the score.
type scenario struct {
	name    string
	plant   func(*machine) // quirks and faults; may be nil
	changes []change
	healthy bool
	weight  int // how many times the usual number of runs it gets

	// remark is a word that some finding must have in its kind, summary or remedy; "HOST" is the misfiled host.
	remark string
	// doubtful says that inconclusive is as right as healthy.
	doubtful bool
}

// change adapts a drawn setting to a scenario.
type change func(*setting)

func healthy(name string, quirk func(*machine), changes ...change) scenario {
	return scenario{name: "healthy, " + name, plant: quirk, changes: changes, healthy: true, weight: 1}
}

func faulty(name string, plant func(*machine), changes ...change) scenario {
	return scenario{name: name, plant: plant, changes: changes, weight: 1}
}

func (s scenario) times(weight int) scenario {
	s.weight = weight
	return s
}

func (s scenario) remarking(word string) scenario {
	s.remark = word
	return s
}

func (s scenario) orInconclusive() scenario {
	s.doubtful = true
	return s
}

func both(first, second func(*machine)) func(*machine) {
	return func(m *machine) {
		first(m)
		second(m)
	}
}

func shaped(shapes ...shape) change {
	return func(s *setting) {
		if !slices.Contains(shapes, s.shape) {
			s.shape = pick(s.rng, shapes...)
		}
	}
}

func knowing(levels ...knowledge) change {
	return func(s *setting) { s.knowledge = pick(s.rng, levels...) }
}

func sized(sizes ...float64) change { return func(s *setting) { s.sizes = sizes } }
func atLeast(hosts int) change      { return func(s *setting) { s.hosts = max(s.hosts, hosts) } }
func atMost(hosts int) change       { return func(s *setting) { s.hosts = min(s.hosts, hosts) } }

func flawed(f flaw) change {
	return func(s *setting) {
		tree(s)
		s.knowledge, s.flaw = slurmTree, f
		if f == tierOmitted {
			s.shape = threeLevels
		}
	}
}

func tree(s *setting)       { shaped(twoLevels, twoLevels, threeLevels)(s) }
func switches(s *setting)   { shaped(twoLevels, threeLevels, dragonfly, torus)(s) }
func calm(s *setting)       { s.collide = false }
func quick(s *setting)      { s.rounds = 4 }
func covering(s *setting)   { s.cover, s.collide = true, true }
func veryNoisy(s *setting)  { s.noise = 0.08 }
func oneSample(s *setting)  { s.samples = 1 }
func noRetests(s *setting)  { s.noRetests = true }
func sharedCore(s *setting) { s.sharedCore = true }
func noisyCores(s *setting) { s.noisyCores = true }
func fibre(s *setting)      { s.fibre = true }
func loneHost(s *setting)   { s.loneHost = true }
func untraced(s *setting)   { s.untraced = true }
func spraying(s *setting)   { s.routing = adaptive }
func tabled(s *setting)     { s.routing = static }
func pingPong(s *setting)   { s.kernel = results.Semidirectional }
func portRates(s *setting)  { s.portRates = true }

// bandwidth makes sure of messages that show a rate.
func bandwidth(s *setting) {
	if s.largest() == tiny {
		s.sizes = []float64{large}
	}
}

func congested(s *setting) {
	switches(s)
	bandwidth(s)
	s.collide = true
}

func otherJobs(s *setting) {
	switches(s)
	bandwidth(s)
	s.traffic, s.noisyCores = true, true
}

func soak(s *setting) {
	s.passes, s.hosts, s.sizes = 12, min(s.hosts, 32), s.sizes[len(s.sizes)-1:]
}

func fourRanks(s *setting) { s.ranks, s.hosts, s.collide = 4, min(s.hosts, 24), true }

func routes(s *setting) {
	switches(s)
	bandwidth(s)
	s.knowledge, s.routing = withRoutes, static
}

func ecmp(s *setting) {
	tree(s)
	s.routing, s.knowledge = hashed, pick(s.rng, noTopology, slurmTree)
	s.sizes, s.hosts = []float64{large}, min(s.hosts, 64)
	s.rate, s.hop = 12.5e9, 1e-6
	s.collide = s.rng.IntN(3) > 0
}

func rails(s *setting) {
	bandwidth(s)
	s.shape, s.hosts, s.rails = twoLevels, min(s.hosts, 24), pick(s.rng, 2, 2, 4)
	s.railsLeaf, s.byRail = s.rng.IntN(4) == 0, s.rng.IntN(2) == 0
}

// railsCut has no dump of the cables, since ibnetdiscover sees one subnet only.
func railsCut(s *setting) {
	rails(s)
	s.railsLeaf, s.railsCut, s.byRail = false, true, false
	s.knowledge = pick(s.rng, noTopology, slurmTree)
}

func generations(s *setting) {
	bandwidth(s)
	s.rate, s.hosts, s.portRates = max(s.rate, 25e9), max(s.hosts, 16), true
}

// ratesUnknown leaves nothing in the run or the topology that tells a port's rate.
func ratesUnknown(s *setting) { s.portRates, s.knowledge = false, pick(s.rng, noTopology, slurmTree) }

func healthyScenarios() []scenario {
	return []scenario{
		healthy("ordinary", nil).times(10),
		healthy("congested", nil, congested).times(2),
		healthy("congested, no retests", nil, congested, noRetests),
		healthy("quick screen", nil, quick),
		healthy("cover", nil, routes, covering),
		healthy("cover, ECMP", nil, ecmp, covering),
		healthy("soak", nil, soak),
		healthy("4 ranks a host", nil, fourRanks),
		healthy("8% noise", nil, veryNoisy),
		healthy("cells of one sample", nil, oneSample, noisyCores),
		healthy("other jobs", nil, otherJobs).times(2),
		healthy("noisy cores", nil, noisyCores),
		healthy("one host shares a core", nil, sharedCore).orInconclusive(),
		healthy("busy host", (*machine).occupyHost).remarking("busy").orInconclusive(),
		healthy("with a baseline", (*machine).recordBaseline, atMost(64)),
		healthy("generations, port rates", (*machine).mixWithRates, generations),
		healthy("generations, declared", (*machine).mixDeclared, generations, ratesUnknown),
		healthy("oversubscription declared", (*machine).declareOversubscription, tree, congested, spraying),
		healthy("dragonfly", nil, shaped(dragonfly)),
		healthy("torus", nil, shaped(torus)),
		healthy("rails", nil, rails),
		healthy("rails not joined", nil, railsCut).remarking("--rails").orInconclusive(),
		healthy("adaptive routing", nil, switches, spraying),
		healthy("ECMP", nil, ecmp).times(2),
		healthy("ECMP, untraced", nil, ecmp, untraced),
		healthy("100 m of fibre", nil, switches, fibre),
		healthy("extra latency", (*machine).addLatency, switches, sized(tiny, huge)).orInconclusive(),
		healthy("a host alone on its leaf", nil, tree, loneHost),
		healthy("a tier omitted", nil, flawed(tierOmitted)),
		healthy("partial tree", nil, flawed(partialTree)),
		healthy("host under the wrong leaf", nil, flawed(wrongLeaf), sized(tiny, large), pingPong, atLeast(24)).
			remarking("HOST"),
	}
}

func faultyScenarios() []scenario {
	host, uplink, cable := (*machine).slowHost, (*machine).slowUplink, (*machine).slowCable
	return []scenario{
		faulty("host", host).times(3),
		faulty("host, one way", (*machine).oneWayHost),
		faulty("host, congested", host, congested),
		faulty("host, quick screen", host, quick),
		faulty("host, no retests", host, noRetests, calm),
		faulty("host, 4 ranks a host", host, fourRanks),
		faulty("host, cells of one sample", host, oneSample, noisyCores),
		faulty("host, other jobs", host, otherJobs),
		faulty("host, another shares a core", host, sharedCore),
		faulty("host, with a baseline", both((*machine).recordBaseline, host), atMost(64)),
		faulty("host, as in the baseline", both(host, (*machine).recordBaseline), atMost(64)),
		faulty("host, latency alone", (*machine).delayHost, sized(tiny, huge), pingPong),
		faulty("host, generations with port rates", both((*machine).mixWithRates, host), generations),
		faulty("host, generations declared", both((*machine).mixDeclared, host), generations, ratesUnknown),
		faulty("host, alone on its leaf", (*machine).slowLoneHost, tree, loneHost, bandwidth),
		faulty("host, partial tree", host, flawed(partialTree)),
		faulty("host, a tier omitted", host, flawed(tierOmitted)),
		faulty("host, ECMP", host, ecmp),
		faulty("host, ECMP, loss", (*machine).lossyHost, ecmp),
		faulty("host, flapping in a soak", (*machine).flappingHost, soak, calm, atLeast(16)),
		faulty("host, port went down", (*machine).bouncingPort, tabled),
		faulty("host, on all rails", host, rails),
		faulty("hosts, 45%", func(m *machine) { m.manyHosts(0.45) }, bandwidth, atMost(64)),
		faulty("hosts, 60% to 90%", func(m *machine) { m.manyHosts(pick(m.rng, 0.6, 0.75, 0.9)) },
			bandwidth, atMost(64)),
		faulty("hosts, 75% of ports at SDR", (*machine).mostPortsSlow, bandwidth, portRates, atLeast(16), atMost(32)),
		faulty("adapter", (*machine).slowAdapter, rails),
		faulty("adapter, rails not joined", (*machine).slowAdapter, railsCut),
		faulty("rail", (*machine).slowRail, rails),
		faulty("pair", (*machine).slowPair, calm),
		faulty("pair, congested", (*machine).slowPair, congested),
		faulty("uplink", uplink, tree, bandwidth).times(2),
		faulty("uplink, other jobs", uplink, tree, otherJobs),
		faulty("uplink, ECMP", uplink, ecmp),
		faulty("uplink, of a lone host", (*machine).slowLoneUplink, tree, loneHost, bandwidth),
		faulty("uplink, missing from the tree", (*machine).slowMissingUplink, flawed(partialTree), bandwidth),
		faulty("uplink, host under the wrong leaf", uplink, flawed(wrongLeaf), bandwidth, atLeast(32)),
		faulty("uplink of a pod", (*machine).slowPodUplink, shaped(threeLevels), bandwidth),
		faulty("uplink of a pod, tier omitted", (*machine).slowPodUplink, flawed(tierOmitted), bandwidth),
		faulty("bundle", (*machine).slowBundle, shaped(dragonfly), bandwidth,
			knowing(slurmTree, slurmTree, withRoutes)),
		faulty("leaf switch", (*machine).slowLeaf, tree, bandwidth, atLeast(16)),
		faulty("upper switch", (*machine).slowUpperSwitch, tree, routes, atLeast(16)),
		faulty("cable", cable, tree, routes).times(2),
		faulty("cable, dragonfly or torus", cable, shaped(dragonfly, torus), routes),
		faulty("cable, other jobs", cable, tree, routes, otherJobs),
		faulty("cable, lower speed, generations", both((*machine).mixWithRates, (*machine).downgradedCable),
			tree, routes, generations),
		faulty("cable, no routes", cable, tree, bandwidth, tabled, knowing(noTopology, slurmTree), atLeast(16)),
		faulty("cable, wrong tables", (*machine).cableWithWrongTables, tree, routes, atLeast(16)),
		faulty("cable, adaptive routing", cable, tree, routes, spraying),
		faulty("cable, ECMP", cable, ecmp),
		faulty("cable, ECMP, loss", (*machine).lossyCable, ecmp),
		faulty("cable, ECMP, dead", (*machine).deadCable, ecmp),
		faulty("cable, ECMP, MTU", (*machine).narrowCable, ecmp, sized(tiny, large)),
		faulty("cable, ECMP, untraced", cable, ecmp, untraced),
		faulty("cable, ECMP, untraced, dead", (*machine).deadCable, ecmp, untraced),
		faulty("cover, host", host, routes, covering),
		faulty("cover, cable", cable, routes, covering),
		faulty("cover, ECMP, cable", cable, ecmp, covering),
		faulty("cover, ECMP, dead cable", (*machine).deadCable, ecmp, covering),
		faulty("two cables, ECMP", (*machine).twoCables, ecmp),
		faulty("ten faults", (*machine).tenFaults, tree, routes, atLeast(48)),
		faulty("host behind an uplink", (*machine).hostBehindUplink, tree, bandwidth, atLeast(32)),
		faulty("cable behind an uplink", (*machine).cableBehindUplink, tree, routes, atLeast(32)),
		faulty("unreachable pair", (*machine).cutPair),
		faulty("unreachable host", (*machine).cutHost),
		faulty("unreachable leaf", (*machine).cutUplink, tree),
		faulty("unreachable cable", (*machine).deadCable, tree, routes),
		faulty("lost rank", (*machine).lostRank),
		faulty("corruption", (*machine).corruptHost, atLeast(16)),
		faulty("limit missed everywhere", (*machine).missedLimit, sized(huge), pingPong),
		faulty("regression everywhere", (*machine).regression, bandwidth, atMost(64)),
	}
}

func scenarios() []scenario { return append(healthyScenarios(), faultyScenarios()...) }
