package plan

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"linktest/cgo"
	"linktest/internal/facts/hosts"
	"linktest/internal/run/pattern"
	"linktest/kernels"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

// AllToAllBytes is the most that a rank sends in one all-to-all.
const AllToAllBytes = 256 << 20

// AllToAllWidth is the most partners that it has at once there, without a library's own all-to-all.
const AllToAllWidth = 64

// Plan is the work of a run.
type Plan struct {
	Settings results.Settings
	Sweeps   []Sweep

	lanes []Lane
	ranks []results.Rank
	hosts []int32 // each rank's host, numbered in order of appearance
	count int     // of hosts
	p     *profile.Profile
}

// Lane is a transport, or one rail of it.
type Lane struct {
	Mode, Rail string
	OneHost    bool // it does not reach other hosts
	Native     bool // it has an all-to-all of its own
	Links      int  // that an endpoint can hold at once; 0 if that is not known
	Streams    int  // that fill a fast port
}

// LaneOf returns the lane of a transport. Rail may be empty.
func LaneOf(t cgo.Transport, rail string) Lane {
	return Lane{Mode: t.Name, Rail: rail, OneHost: t.OneHost, Native: t.World != nil, Links: max(t.Links, 1), Streams: t.Streams}
}

// Sweep is one matrix.
type Sweep struct {
	Lane int
	kernels.Test
	Hosts   int           // in a scaling study, so many of the first hosts take part
	Slice   time.Duration // its share of the budget; 0 without one
	Tried   Pace          // in the trial for a budget
	Cover   [][]Pair      // its steps, if they were chosen to cross every cable
	oneHost bool
	native  bool
	oneEach bool // only the first rank of each host takes part

	// These are as in results.Sweep.
	Pattern results.Pattern
	Beside  results.Load
	Senders int
	Window  time.Duration

	Followers int  // so many sweeps after this one are measured in its steps
	Follows   bool // it is one of those
}

// New plans a run of these ranks.
func New(p *profile.Profile, ranks []results.Rank, lanes []Lane) (*Plan, error) {
	plan := &Plan{lanes: lanes, ranks: ranks, p: p, Settings: results.Settings{
		Title: p.Title, Serial: p.Serial, Bisection: p.Bisection, AllToAll: p.AllToAll, AcrossHosts: p.AcrossHosts,
		ShuffleSteps: p.ShuffleSteps, Pairings: p.Pairings, Rounds: p.Rounds, Seed: p.Seed, Retests: p.Retests,
		Buffers: p.Buffers, RandomBuffer: p.RandomBuffers, BufferSeed: p.BufferSeed, CheckBuffers: p.CheckBuffers,
		GPUMemory: p.GPUMemory, Timeout: p.Timeout.Seconds(), Limits: p.Limits, Units: p.Units}}
	if p.Bisection {
		plan.Settings.Split = split(ranks)
	}
	names := make([]string, len(ranks))
	for rank, r := range ranks {
		names[rank] = r.Host
	}
	machines := hosts.Group(names)
	plan.hosts, plan.count = machines.Of, len(machines.Names)

	groups := []int{0}
	switch {
	case plan.count == 1 && p.Scaling:
		return nil, errors.New("--scaling needs two hosts at least, and all ranks are on one")
	case plan.count == 1 && (p.AcrossHosts || p.Group == profile.Apart):
		return nil, errors.New("only pairs across hosts are wanted, and all ranks are on one host")
	case plan.count == len(ranks) && p.Group == profile.WithinHost:
		return nil, errors.New("only pairs within a host are wanted, and no host has two ranks")
	case p.Scaling:
		groups = nil
		for hosts := 2; hosts < plan.count; hosts *= 2 {
			groups = append(groups, hosts)
		}
		groups = append(groups, plan.count)
	}
	for _, lane := range lanes {
		if lane.OneHost && (p.AcrossHosts || plan.count == len(ranks)) {
			return nil, errors.New("mode " + lane.Mode + " works within a host, and this run has no such pair to measure")
		}
	}
	return plan, plan.addSweeps(groups)
}

// split returns the first rank of the second component of a job that has two, else the middle.
func split(ranks []results.Rank) int {
	first, last := ranks[0].Component, ranks[len(ranks)-1].Component
	for i, r := range ranks {
		if r.Component != first {
			if r.Component == last {
				return i
			}
			break
		}
	}
	return len(ranks) / 2
}

// Members returns the ranks that take part in a sweep.
func (p *Plan) Members(sweep int) []int32 {
	hosts := p.Sweeps[sweep].Hosts
	members := make([]int32, 0, len(p.hosts))
	for rank, host := range p.hosts {
		seated := p.Sweeps[sweep].oneEach && int(host) < len(members) // hosts are numbered by their first ranks
		if (hosts == 0 || int(host) < hosts) && !seated {
			members = append(members, int32(rank))
		}
	}
	return members
}

// Hosts returns the number of hosts.
func (p *Plan) Hosts() int { return p.count }

// Whole reports whether a sweep covers all hosts.
func (p *Plan) Whole(sweep int) bool {
	return p.Sweeps[sweep].Hosts == 0 || p.Sweeps[sweep].Hosts == p.count
}

// SpansHosts reports whether a sweep's ranks cannot all reach each other over its transport.
func (p *Plan) SpansHosts(sweep int) bool { return p.Sweeps[sweep].oneHost && p.count > 1 }

// AllToAllSize returns the size of a message in a sweep's all-to-all.
func (p *Plan) AllToAllSize(sweep int) int64 {
	return min(p.Sweeps[sweep].Bytes, AllToAllBytes/int64(len(p.ranks)))
}

// Footprint returns the bytes that a rank sends from and receives into.
func (p *Plan) Footprint() (from, to int64) {
	for i, s := range p.Sweeps {
		f, t := s.Footprint()
		if s.Check && p.p.Budget > 0 {
			// Fewer messages can make a batch longer, though never twice as long.
			t *= 2
		}
		if s.native && p.Settings.AllToAll {
			all := p.AllToAllSize(i) * int64(len(p.ranks))
			f, t = max(f, all), max(t, all)
		}
		from, to = max(from, f), max(to, t)
	}
	const page = 4096
	return (from + page - 1) / page * page, to
}

// Pairings returns the number of passes that one iteration makes of a sweep.
func (p *Plan) Pairings(sweep int) int {
	switch p.Sweeps[sweep].Pattern {
	case results.Pairs:
		return max(p.Settings.Pairings, 1)
	case results.Ring:
		return 1 + p.p.Rings
	default:
		return 1
	}
}

// Steps returns about how many steps one iteration of a sweep has, and how many pairs they hold.
func (p *Plan) Steps(sweep int) (steps, pairs int64) {
	passes := int64(p.Pairings(sweep))
	if p.Sweeps[sweep].Pattern != results.Pairs {
		steps, pairs = p.flowSteps(sweep)
		return steps * passes, pairs * passes
	}
	n, side := int64(len(p.Members(sweep))), int64(p.Settings.Split)
	steps, pairs = int64(pattern.Pairs{Ranks: int(n), Split: int(side)}.Steps()), n*(n-1)/2
	if side > 0 {
		pairs = side * (n - side)
	}
	if rounds := int64(p.Settings.Rounds); rounds > 0 && rounds < steps {
		steps, pairs = rounds, pairs/steps*rounds
	}
	if cover := p.Sweeps[sweep].Cover; cover != nil {
		steps, pairs = int64(len(cover)), int64(len(slices.Concat(cover...)))
	}
	if p.Settings.Serial {
		steps = pairs
	}
	return steps * passes, pairs * passes
}

// random returns the generator for one use of the run's seed.
func (p *Plan) random(use, number int) *rand.Rand {
	return rand.New(rand.NewPCG(p.Settings.Seed, uint64(use)<<32|uint64(number)))
}
