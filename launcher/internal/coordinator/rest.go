package coordinator

import (
	"fmt"
	"slices"
	"time"

	"linktest/internal/run/protocol"
)

// pause is called between steps with the length of the last. Hosts are sampled less often as
// a run goes on, so that a soak of many hours has hundreds of samples and not millions.
func (c *Coordinator) pause(step time.Duration) {
	if c.store.due(step) {
		c.restAndWatch(c.elapsed()-c.watcher.at > c.elapsed()/100, false)
	}
}

// rest saves the results while no pair is being timed, and samples the hosts if asked to.
func (c *Coordinator) rest(sample bool) { c.restAndWatch(sample, true) }

// restAndWatch can leave out the counters of congestion, which would otherwise be in every sample of a soak.
func (c *Coordinator) restAndWatch(sample, congestion bool) {
	defer c.store.save()
	sample = sample && c.going()
	if !sample && !c.store.parallel {
		return
	}
	var o protocol.Rest
	if c.store.parallel {
		o.File = c.store.path
	}
	var watches map[string]*protocol.Watch
	if sample {
		watches = c.watches(congestion)
	}
	parts := c.everyone(func(rank int32) any {
		host := c.run.Ranks[rank].Host
		part := protocol.RestPart{Watch: watches[host], Cells: c.store.handed[rank]}
		delete(watches, host)
		return part
	})
	c.store.handed = nil
	replies := make(map[int32]protocol.Rested, len(parts))
	order(c, protocol.Order{Rest: &o}, parts, c.restLimit(), func(rank int32, r protocol.Rested) reaction {
		replies[rank] = r
		return c.checkSaved(rank, r)
	})
	if sample {
		for _, s := range c.watcher.samples(c.elapsed(), replies, c.cpuOf) {
			c.store.writer.Sample(s)
		}
	}
}

func (c *Coordinator) restLimit() time.Duration { return time.Minute + c.Profile.Timeout }

func (c *Coordinator) checkSaved(rank int32, r protocol.Rested) reaction {
	if r.Problem != "" {
		const advice = "--parallel-sion-file needs a file system that all nodes share"
		c.store.check(fmt.Errorf("%s: %s (%s)", c.name(rank), r.Problem, advice))
	}
	return carryOn
}

// watches says what to read of each host.
func (c *Coordinator) watches(congestion bool) map[string]*protocol.Watch {
	watches := map[string]*protocol.Watch{}
	for _, r := range c.run.Ranks {
		if watches[r.Host] == nil {
			watches[r.Host] = &protocol.Watch{Congestion: congestion}
		}
		if w := watches[r.Host]; r.Core >= 0 && !slices.Contains(w.Cores, r.Core) {
			w.Cores = append(w.Cores, r.Core)
		}
	}
	return watches
}

func (c *Coordinator) cpuOf(rank int32) cpu {
	return cpu{machine: c.registry.joined[rank].Machine, core: c.run.Ranks[rank].Core}
}
