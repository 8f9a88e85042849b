package plan

import (
	"errors"
	"fmt"
	"slices"

	"linktest/internal/base/units"
	"linktest/internal/run/pattern"
	"linktest/kernels"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

const (
	// streamedBytes is the size from which a message measures bandwidth. Smaller ones stay on one stream
	// in ping-pong, whose latency more streams would not change, and under --streams auto.
	streamedBytes = 64 << 10

	// Latency under load is ping-pong of so many small messages, or of as many as fit in the load's time.
	probeBytes    = 8
	probeMessages = 100_000

	// loadBytes is the size of a load's messages if the run has none that measures bandwidth.
	loadBytes = 1 << 20
)

// addSweeps adds all sweeps of the lanes. Groups are the numbers of hosts in a scaling study, or one 0.
func (p *Plan) addSweeps(groups []int) error {
	for lane := range p.lanes {
		for _, kind := range p.p.Patterns {
			for _, size := range p.p.Sizes {
				if kind != results.Pairs {
					p.Sweeps = append(p.Sweeps, p.flowSweep(lane, kind, size))
					continue
				}
				for _, hosts := range groups {
					p.Sweeps = append(p.Sweeps, p.pairSweep(lane, size, hosts))
				}
			}
		}
		p.addLatencyUnderLoad(lane)
	}
	if err := p.addRailsTogether(); err != nil {
		return err
	}
	pairsWithTails := func(s Sweep) bool { return s.Tails && s.Pattern == results.Pairs }
	if p.p.Tails && !slices.ContainsFunc(p.Sweeps, pairsWithTails) {
		return fmt.Errorf("with --streams, --tails needs a size below %s; larger messages are streamed",
			units.Size(streamedBytes))
	}
	for sweep := range p.Sweeps {
		if err := p.checkSweep(sweep); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) newSweep(lane int, size int64) Sweep {
	l, chosen := p.lanes[lane], p.p
	return Sweep{Lane: lane, oneHost: l.OneHost, native: l.Native,
		Test: kernels.Test{Kernel: chosen.Kernel, Bytes: size, Messages: chosen.Messages, Warmup: chosen.Warmup,
			Buffers: chosen.Buffers, Check: chosen.CheckBuffers, Cap: chosen.CellTime}}
}

// streams returns those of a flow, or 0 for one.
func (p *Plan) streams(lane int, size int64) int {
	streams := p.p.Streams
	needsOne := p.p.Kernel == results.Read || p.p.Cover
	if streams == profile.AutoStreams && size >= streamedBytes && !needsOne {
		streams = p.lanes[lane].Streams
	}
	if streams < 2 {
		return 0
	}
	return streams
}

func (p *Plan) pairSweep(lane int, size int64, hosts int) Sweep {
	s := p.newSweep(lane, size)
	s.Hosts = hosts
	// A host has a rank for each GPU then, and all of them would share the rail's one port.
	s.oneEach = p.lanes[lane].Rail != "" && slices.Contains(p.modes(), "cuda") && p.count > 1 && !p.p.Bisection
	pingPong := s.Kernel == results.Semidirectional
	if !pingPong || size >= streamedBytes {
		s.Streams = p.streams(lane, size)
	}
	// Ping-pong has one message under way, which leaves nothing to share out.
	if pingPong && s.Streams > 1 {
		s.Kernel = results.Unidirectional
	}
	s.Tails = p.p.Tails && s.Kernel == results.Semidirectional
	return s
}

func (p *Plan) flowSweep(lane int, kind results.Pattern, size int64) Sweep {
	s := p.newSweep(lane, size)
	s.Pattern, s.Window = kind, p.p.LoadTime
	s.Kernel, s.Streams, s.Bundled = results.Unidirectional, p.streams(lane, size), true
	if kind == results.Incast {
		s.Senders = min(p.p.Senders, len(p.hostSeats())-1)
	}
	return s
}

// loadSize is the size of the messages of a load that --pattern did not ask for.
func (p *Plan) loadSize() int64 {
	if largest := slices.Max(p.p.Sizes); largest >= streamedBytes {
		return largest
	}
	return loadBytes
}

func (p *Plan) addLatencyUnderLoad(lane int) {
	if len(p.p.Loads) == 0 {
		return
	}
	probe := p.newSweep(lane, probeBytes)
	probe.Pattern, probe.Kernel, probe.Tails, probe.Check = results.Latency, results.Semidirectional, true, false
	probe.Messages, probe.Cap = probeMessages, p.p.LoadTime
	p.Sweeps = append(p.Sweeps, probe)
	for _, load := range p.p.Loads {
		background := p.flowSweep(lane, results.Background, p.loadSize())
		probe.Beside, background.Beside = load, load
		if load == results.IncastLoad {
			const probing = 2 // at least
			background.Senders = max(min(p.p.Senders, len(p.ranks)-probing-1), 1)
		}
		p.addTogether(probe, background)
	}
}

// addTogether adds sweeps whose steps run at the same time.
func (p *Plan) addTogether(sweeps ...Sweep) {
	for i, s := range sweeps {
		s.Follows = i > 0
		if i == 0 {
			s.Followers = len(sweeps) - 1
		}
		p.Sweeps = append(p.Sweeps, s)
	}
}

func (p *Plan) addRailsTogether() error {
	if !p.p.RailsTogether {
		return nil
	}
	before := len(p.Sweeps)
	for _, mode := range p.modes() {
		var alone, together []Sweep
		for lane, l := range p.lanes {
			if l.Mode == mode && l.Rail != "" {
				s := p.flowSweep(lane, results.Rails, p.loadSize())
				alone = append(alone, s)
				s.Beside = results.OtherRails
				together = append(together, s)
			}
		}
		if len(alone) > 1 {
			p.Sweeps = append(p.Sweeps, alone...)
			p.addTogether(together...)
		}
	}
	surveyed := slices.ContainsFunc(p.lanes, func(l Lane) bool { return l.Rail != "" }) // a dry run knows no rails
	if surveyed && len(p.Sweeps) == before {
		return errors.New("--rails-together needs two rails, and most hosts have one; " +
			"'linktest inventory' lists the ports")
	}
	return nil
}

func (p *Plan) modes() (modes []string) {
	for _, l := range p.lanes {
		if !slices.Contains(modes, l.Mode) {
			modes = append(modes, l.Mode)
		}
	}
	return modes
}

// checkSweep refuses a sweep that its ranks or its transport cannot run.
func (p *Plan) checkSweep(sweep int) error {
	s := &p.Sweeps[sweep]
	l := p.lanes[s.Lane]
	switch {
	case s.Pattern != results.Pairs && p.SpansHosts(sweep):
		return fmt.Errorf("mode %s works within a host, so %s cannot span several", l.Mode, s.Setting())
	case s.Pattern == results.Latency && len(p.Seats(sweep)) < pattern.FewestLoadedSeats:
		return fmt.Errorf("%s needs %d ranks at least: two that probe, and two that make the load",
			s.Setting(), pattern.FewestLoadedSeats)
	case l.Links == 1 && (s.Bundled || s.Streams > 1):
		return fmt.Errorf("mode %s holds one link at a time, and %s needs several; "+
			"modes tcp, ibverbs, ucp, ofi, mpi and shm can", l.Mode, s.Setting())
	case l.Links > 0 && s.Links() > l.Links:
		return fmt.Errorf("mode %s holds %d links at a time, and %s needs %d; lower --streams or --senders",
			l.Mode, l.Links, s.Setting(), s.Links())
	}
	return nil
}

// Setting returns the flag that asked for a sweep that is not one stream between pairs.
func (s *Sweep) Setting() string {
	switch s.Pattern {
	case results.Pairs:
		return "--streams"
	case results.Rails:
		return "--rails-together"
	case results.Latency, results.Background:
		return "--latency-under-load"
	default:
		return "--pattern " + string(s.Pattern)
	}
}

// Links returns the most links that an endpoint holds in a step of the sweep.
func (s *Sweep) Links() int {
	const bothWays = 2
	switch {
	case !s.Bundled:
		return s.Test.Links()
	case s.Senders > 0:
		return s.Senders * s.Test.Links()
	}
	return bothWays * s.Test.Links()
}

// Links returns the most links that an endpoint holds in the run, or 0 if it never holds a bundle.
func (p *Plan) Links() (links int) {
	for i := range p.Sweeps {
		s := &p.Sweeps[i]
		if s.Bundled || s.Streams > 1 {
			links = max(links, s.Links())
		}
	}
	if p.Settings.AllToAll {
		links = max(links, min(len(p.ranks)-1, AllToAllWidth))
	}
	return links
}
