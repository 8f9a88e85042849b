package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"linktest/cgo"
	"linktest/internal/base/exit"
	"linktest/internal/facts/inventory"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/place"
	"linktest/launcher/internal/plan"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

// starter takes the ranks from having joined to having open endpoints.
type starter struct {
	env
	registry    *Registry
	run         *results.Run
	restartable bool // as in Config

	unfit map[int32]string // why ranks keep a mode from starting that needs them all
}

// Options returns the part of a profile that transports see.
func Options(p *profile.Profile) cgo.Options {
	return cgo.Options{Devices: p.Devices, Provider: p.Provider, MPILibrary: p.MPILibrary, GPUMemory: p.GPUMemory,
		Verbs: p.Verbs}
}

// setUp surveys, places and opens the ranks, and gives the roster its lanes and plan.
func (su *starter) setUp() error {
	p := su.profile
	if !slices.ContainsFunc(su.roster.addresses, func(a string) bool { return a != "" }) {
		return su.setUpError(errors.New("no rank joined the launcher; " + su.registry.whereToJoin()))
	}
	for rank, address := range su.roster.addresses {
		if address == "" && su.clock.going() {
			su.roster.setState(int32(rank), results.Absent, "it never joined")
		}
	}
	if slices.Contains(su.roster.addresses, "") && su.clock.going() && !su.registry.Contact.Local {
		su.incidents.note("%s", su.registry.whereToJoin())
	}
	numbers, ranks := su.survey()
	if len(ranks) == 0 || !su.clock.going() {
		return su.setUpError(errors.New("every rank was lost before the first step"))
	}
	networks := place.Interfaces(ranks, p.Interfaces)
	lanes, notes, err := place.Lanes(ranks, networks, p)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	if len(p.Interfaces) == 0 && slices.ContainsFunc(lanes, func(l place.Lane) bool { return l.Name == "tcp" }) {
		notes = append(notes, place.Fallback(ranks, networks)...)
	}
	for _, note := range append(notes, inventory.Untested(su.run.Hosts)...) {
		su.incidents.note("%s", note)
	}
	setup := protocol.Setup{Ranks: len(su.roster.ranks), Options: Options(p), Timeout: p.Timeout,
		Chosen: len(p.Interfaces) > 0}
	setup.Checked = p.CheckBuffers
	var planned []plan.Lane
	for _, l := range lanes {
		if err := su.admit(l, numbers, networks); err != nil {
			return err
		}
		su.roster.lanes = append(su.roster.lanes, newLane(l.Transport, l.Rail, len(su.roster.ranks)))
		setup.Lanes = append(setup.Lanes, protocol.Lane{Mode: l.Name, Rail: l.Rail})
		planned = append(planned, plan.LaneOf(l.Transport, l.Rail))
	}
	placements := su.place(numbers, ranks, networks, lanes)
	if su.plan, err = plan.New(p, su.roster.ranks, planned); err != nil {
		return exit.With(exit.Usage, err)
	}
	su.roster.plan = su.plan
	setup.Links = su.plan.Links()
	if setup.Links > 0 {
		for i, spare := range place.SpareCPUs(ranks, lanes) {
			placement := placements[numbers[i]]
			placement.Spare = spare
			placements[numbers[i]] = placement
		}
	}
	setup.Options.PartitionKey = inventory.CommonPartition(su.run.Hosts)
	setup.From, setup.To = su.plan.Footprint()
	if !p.GPUMemory {
		if err := place.CheckMemory(ranks, lanes, setup.From+setup.To); err != nil {
			return exit.With(exit.Usage, err)
		}
	}
	if p.RandomBuffers {
		setup.Seed = &p.BufferSeed
	}
	for index, l := range lanes {
		for i, problem := range l.Problems {
			su.roster.lanes[index].problems[numbers[i]] = problem
		}
	}
	err = su.open(setup, placements)
	su.recordGPUs(numbers, ranks, lanes)
	return cmp.Or(err, su.admitLinks())
}

// admitLinks refuses sweeps that need more links than the endpoints turn out to hold. Only ports can be so scarce.
func (su *starter) admitLinks() error {
	for _, s := range su.plan.Sweeps {
		if l := su.roster.lanes[s.Lane]; s.Links() > l.links {
			return exit.Usagef("%s needs %d links at a time, and some rank of mode %s has ports for %d; "+
				"widen --port-range", s.Setting(), s.Links(), l, l.links)
		}
	}
	return nil
}

// setUpError is for a run that has no result: err, unless the cause was a request to stop.
func (su *starter) setUpError(err error) error {
	if cause := context.Cause(su.clock.ctx); cause != nil {
		return exit.With(exit.NoAnswer, fmt.Errorf("%w before anything was measured", cause))
	}
	return err
}

// admit refuses a lane that cannot be opened at all.
func (su *starter) admit(l place.Lane, numbers []int32, networks []place.Network) error {
	if len(su.profile.Interfaces) > 0 && !l.OneHost {
		if !slices.ContainsFunc(networks, func(n place.Network) bool { return n.Problem == "" }) {
			return exit.Usagef("--interface fits no host; %s: %s", su.roster.name(numbers[0]), networks[0].Problem)
		}
		for i, n := range networks {
			if n.Problem != "" {
				l.Devices[i], l.Problems[i] = nil, n.Problem
			}
		}
	}
	su.noteIgnoredVerbsChoices(l.Transport)
	if l.World == nil {
		return nil
	}
	if missing := slices.Index(su.roster.addresses, ""); missing >= 0 {
		return exit.With(exit.Fault, fmt.Errorf("mode %s cannot start without %s; leave that node out, "+
			"or choose another mode", l.Name, su.roster.name(int32(missing))))
	}
	if i := slices.IndexFunc(l.Problems, func(p string) bool { return p != "" }); i >= 0 {
		for other, problem := range l.Problems {
			su.markUnfit(numbers[other], l.Name, problem)
		}
		return fmt.Errorf("mode %s needs every rank, and does not work for %s: %s", l.Name, su.roster.name(numbers[i]),
			l.Problems[i])
	}
	return nil
}

// place records where each rank works, and returns its part of the order to set up.
func (su *starter) place(numbers []int32, ranks []place.Rank, networks []place.Network,
	lanes []place.Lane) map[int32]protocol.Placement {
	local, counts := place.LocalRanks(ranks)
	placements := make(map[int32]protocol.Placement, len(ranks))
	for i, core := range lanes[0].Cores {
		r := &su.roster.ranks[numbers[i]]
		r.Core, r.NUMA, r.CoreGroup = int(core.ID), int(core.NUMA), int(core.Group)
		placement := protocol.Placement{LocalRank: local[i], LocalRanks: counts[r.Host],
			Interface: networks[i].Name, Address: networks[i].Prefix.Addr()}
		for _, l := range lanes {
			placement.Lanes = append(placement.Lanes,
				protocol.Seat{Device: l.Devices[i], CPU: l.Cores[i].CPU, GPU: l.GPUs[i]})
			r.Shared = r.Shared || l.Cores[i].Shared
		}
		placement.Shared = r.Shared
		placements[numbers[i]] = placement
	}
	return placements
}

// recordGPUs adds to each device that was opened the GPU that holds its buffers.
func (su *starter) recordGPUs(numbers []int32, ranks []place.Rank, lanes []place.Lane) {
	for index, l := range lanes {
		for i, gpu := range l.GPUs {
			if gpu < len(ranks[i].GPUs) && su.roster.lanes[index].ranks[numbers[i]].open {
				su.roster.lanes[index].devices[numbers[i]].GPU = ranks[i].GPUs[gpu]
			}
		}
	}
}

func (su *starter) open(setup protocol.Setup, placements map[int32]protocol.Placement) error {
	// Filling and registering buffers is allowed to crawl at 20 MB/s.
	limit := su.profile.StartTimeout + 30*time.Second + time.Duration(setup.From+setup.To)*50*time.Nanosecond
	parts := su.roster.everyone(func(rank int32) any { return placements[rank] })
	order(su.dispatcher, protocol.Order{Setup: &setup}, parts, limit,
		func(rank int32, opened []protocol.Opened) reaction {
			for index, o := range opened {
				if l := su.roster.lanes[index]; o.Problem != "" {
					l.problems[rank] = o.Problem
					if l.World != nil {
						su.markUnfit(rank, l.Name, o.Problem)
					}
				} else if l.problems[rank] == "" {
					l.enter(rank, o.Device)
					l.links = min(l.links, cmp.Or(o.Links, l.links))
				}
			}
			return carryOn
		})
	for _, l := range su.roster.lanes {
		if l.open > 0 && su.clock.going() {
			continue
		}
		if i := slices.IndexFunc(l.problems, func(p string) bool { return p != "" }); i >= 0 {
			return su.setUpError(fmt.Errorf("mode %s works on no rank; %s: %s", l, su.roster.name(int32(i)), l.problems[i]))
		}
		return su.setUpError(fmt.Errorf("every rank was lost while opening mode %s", l))
	}
	for _, l := range su.roster.lanes {
		for rank, problem := range l.problems {
			if problem != "" && su.roster.ranks[rank].State == results.Active {
				su.roster.setState(int32(rank), results.SetupFailed, fmt.Sprintf("%s: %s", l, problem))
			}
		}
	}
	return nil
}
