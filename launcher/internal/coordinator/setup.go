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

// Options returns the part of a profile that transports see.
func Options(p *profile.Profile) cgo.Options {
	return cgo.Options{Devices: p.Devices, Provider: p.Provider, MPILibrary: p.MPILibrary, GPUMemory: p.GPUMemory,
		Verbs: p.Verbs}
}

// setUp takes the ranks from having joined to having open endpoints.
func (c *Coordinator) setUp() error {
	p := c.Profile
	if !slices.ContainsFunc(c.addresses, func(a string) bool { return a != "" }) {
		return c.setUpError(errors.New("no rank joined the launcher; " + c.registry.whereToJoin()))
	}
	for rank, address := range c.addresses {
		if address == "" && c.going() {
			c.setState(int32(rank), results.Absent, "it never joined")
		}
	}
	if slices.Contains(c.addresses, "") && c.going() && !c.registry.Contact.Local {
		c.Observer.Note("%s", c.registry.whereToJoin())
	}
	numbers, ranks := c.survey()
	if len(ranks) == 0 || !c.going() {
		return c.setUpError(errors.New("every rank was lost before the first step"))
	}
	networks := place.Interfaces(ranks, p.Interfaces)
	lanes, notes, err := place.Lanes(ranks, networks, p)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	if len(p.Interfaces) == 0 && slices.ContainsFunc(lanes, func(l place.Lane) bool { return l.Name == "tcp" }) {
		notes = append(notes, place.Fallback(ranks, networks)...)
	}
	for _, note := range append(notes, inventory.Untested(c.run.Hosts)...) {
		c.Observer.Note("%s", note)
	}
	setup := protocol.Setup{Ranks: len(c.run.Ranks), Options: Options(p), Timeout: p.Timeout,
		Chosen: len(p.Interfaces) > 0}
	setup.Checked = p.CheckBuffers
	setup.Datagrams = !slices.ContainsFunc(ranks, func(r place.Rank) bool { return !r.GetsDatagrams })
	var planned []plan.Lane
	for _, l := range lanes {
		if err := c.admit(l, numbers, networks); err != nil {
			return err
		}
		c.lanes = append(c.lanes, newLane(l.Transport, l.Rail, len(c.run.Ranks)))
		setup.Lanes = append(setup.Lanes, protocol.Lane{Mode: l.Name, Rail: l.Rail})
		planned = append(planned, plan.Lane{Mode: l.Name, Rail: l.Rail, OneHost: l.OneHost, Native: l.World != nil,
			Links: max(l.Links, 1), Streams: l.Streams})
	}
	placements := c.place(numbers, ranks, networks, lanes)
	if c.plan, err = plan.New(p, c.run.Ranks, planned); err != nil {
		return exit.With(exit.Usage, err)
	}
	setup.Links = c.plan.Links()
	if setup.Links > 0 {
		for i, spare := range place.SpareCPUs(ranks, lanes) {
			placement := placements[numbers[i]]
			placement.Spare = spare
			placements[numbers[i]] = placement
		}
	}
	c.steps, c.spent = make([]int32, len(c.plan.Sweeps)), make([]time.Duration, len(c.plan.Sweeps))
	setup.From, setup.To = c.plan.Footprint()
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
			c.lanes[index].problems[numbers[i]] = problem
		}
	}
	err = c.open(setup, placements)
	c.recordGPUs(numbers, ranks, lanes)
	return cmp.Or(err, c.admitLinks())
}

// admitLinks refuses sweeps that need more links than the endpoints turn out to hold. Only ports can be so scarce.
func (c *Coordinator) admitLinks() error {
	for _, s := range c.plan.Sweeps {
		if l := c.lanes[s.Lane]; s.Links() > l.links {
			return exit.Usagef("%s needs %d links at a time, and some rank of mode %s has ports for %d; "+
				"widen --port-range", s.Setting(), s.Links(), l, l.links)
		}
	}
	return nil
}

// setUpError is for a run that has no result: err, unless the cause was a request to stop.
func (c *Coordinator) setUpError(err error) error {
	if cause := context.Cause(c.ctx); cause != nil {
		return exit.With(exit.NoAnswer, fmt.Errorf("%w before anything was measured", cause))
	}
	return err
}

// admit refuses a lane that cannot be opened at all.
func (c *Coordinator) admit(l place.Lane, numbers []int32, networks []place.Network) error {
	if len(c.Profile.Interfaces) > 0 && !l.OneHost {
		if !slices.ContainsFunc(networks, func(n place.Network) bool { return n.Problem == "" }) {
			return exit.Usagef("--interface fits no host; %s: %s", c.name(numbers[0]), networks[0].Problem)
		}
		for i, n := range networks {
			if n.Problem != "" {
				l.Devices[i], l.Problems[i] = nil, n.Problem
			}
		}
	}
	if c.Profile.GPUMemory && !l.TakesGPU && !l.NeedsGPU {
		return exit.Usagef("mode %s cannot use GPU memory", l.Name)
	}
	if err := c.admitVerbsChoices(l.Transport); err != nil {
		return err
	}
	if l.World == nil {
		return nil
	}
	if missing := slices.Index(c.addresses, ""); missing >= 0 {
		return exit.With(exit.Fault, fmt.Errorf("mode %s cannot start without %s; leave that node out, "+
			"or choose another mode", l.Name, c.name(int32(missing))))
	}
	if i := slices.IndexFunc(l.Problems, func(p string) bool { return p != "" }); i >= 0 {
		for other, problem := range l.Problems {
			c.markUnfit(numbers[other], l.Name, problem)
		}
		return fmt.Errorf("mode %s needs every rank, and does not work for %s: %s", l.Name, c.name(numbers[i]),
			l.Problems[i])
	}
	return nil
}

// place records where each rank works, and returns its part of the order to set up.
func (c *Coordinator) place(numbers []int32, ranks []place.Rank, networks []place.Network,
	lanes []place.Lane) map[int32]protocol.Placement {
	local, counts := place.LocalRanks(ranks)
	placements := make(map[int32]protocol.Placement, len(ranks))
	for i, core := range lanes[0].Cores {
		r := &c.run.Ranks[numbers[i]]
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
func (c *Coordinator) recordGPUs(numbers []int32, ranks []place.Rank, lanes []place.Lane) {
	for index, l := range lanes {
		for i, gpu := range l.GPUs {
			if gpu < len(ranks[i].GPUs) && c.lanes[index].ranks[numbers[i]].open {
				c.lanes[index].devices[numbers[i]].GPU = ranks[i].GPUs[gpu]
			}
		}
	}
}

func (c *Coordinator) open(setup protocol.Setup, placements map[int32]protocol.Placement) error {
	// Filling and registering buffers is allowed to crawl at 20 MB/s.
	limit := c.Profile.StartTimeout + 30*time.Second + time.Duration(setup.From+setup.To)*50*time.Nanosecond
	order(c, protocol.Order{Setup: &setup}, c.everyone(func(rank int32) any { return placements[rank] }), limit,
		func(rank int32, opened []protocol.Opened) reaction {
			for index, o := range opened {
				if l := c.lanes[index]; o.Problem != "" {
					l.problems[rank] = o.Problem
					if l.World != nil {
						c.markUnfit(rank, l.Name, o.Problem)
					}
				} else if l.problems[rank] == "" {
					l.enter(rank, o.Device)
					l.links = min(l.links, cmp.Or(o.Links, l.links))
				}
			}
			return carryOn
		})
	for _, l := range c.lanes {
		if l.open > 0 && c.going() {
			continue
		}
		if i := slices.IndexFunc(l.problems, func(p string) bool { return p != "" }); i >= 0 {
			return c.setUpError(fmt.Errorf("mode %s works on no rank; %s: %s", l, c.name(int32(i)), l.problems[i]))
		}
		return c.setUpError(fmt.Errorf("every rank was lost while opening mode %s", l))
	}
	for _, l := range c.lanes {
		for rank, problem := range l.problems {
			if problem != "" && c.run.Ranks[rank].State == results.Active {
				c.setState(int32(rank), results.SetupFailed, fmt.Sprintf("%s: %s", l, problem))
			}
		}
	}
	return nil
}
