package coordinator

import (
	"fmt"
	"time"

	"linktest/internal/protocol"
	"linktest/results"
)

// watcher turns the hosts' counters into samples.
type watcher struct {
	at       time.Duration
	readings map[int32]*protocol.Reading // the previous one, by the rank that took it
	used     []float64                   // CPU seconds, by rank
	own      float64                     // the launcher's
}

// pause is called between steps with the length of the last. Hosts are sampled less often as
// a run goes on, so that a soak of many hours has hundreds of samples and not millions.
func (c *Coordinator) pause(step time.Duration) {
	if c.store.due(step) {
		c.rest(c.elapsed()-c.watcher.at > c.elapsed()/100)
	}
}

// rest saves the results while no pair is being timed, and samples the hosts if asked to.
func (c *Coordinator) rest(sample bool) {
	defer c.store.save()
	if sample = sample && c.going(); !sample && !c.store.parallel {
		return
	}
	var o protocol.Rest
	if c.store.parallel {
		o.File = c.store.path
	}
	watched := map[string]bool{}
	parts := c.everyone(func(rank int32) any {
		host := c.run.Ranks[rank].Host
		part := protocol.RestPart{Watch: sample && !watched[host], Failed: c.store.failed[rank]}
		watched[host] = true
		return part
	})
	c.store.failed = nil
	replies := make(map[int32]protocol.Rested, len(parts))
	order(c, protocol.Order{Rest: &o}, parts, time.Minute+c.Profile.Timeout, func(rank int32, r protocol.Rested) reaction {
		if replies[rank] = r; r.Problem != "" {
			c.store.check(fmt.Errorf("%s: %s (--parallel-sion-file needs a file system that all nodes share)", c.name(rank), r.Problem))
		}
		return carryOn
	})
	if sample {
		c.sample(replies)
	}
}

func (c *Coordinator) sample(replies map[int32]protocol.Rested) {
	w := &c.watcher
	if w.readings == nil {
		w.readings, w.used = map[int32]*protocol.Reading{}, make([]float64, len(c.addresses))
	}
	now := c.elapsed()
	period := (now - w.at).Seconds()
	w.at = now

	// What the run itself used is no load. The launcher may stand on any of the machines.
	launcher := protocol.CPUSeconds() - w.own
	w.own += launcher
	ours := map[string]float64{}
	for rank, r := range replies {
		ours[c.door.joined[rank].Machine] += r.CPU - w.used[rank]
		w.used[rank] = r.CPU
	}
	for rank := range int32(len(c.addresses)) {
		before, after := w.readings[rank], replies[rank].Host
		if after == nil {
			continue
		}
		if w.readings[rank] = after; before == nil {
			continue
		}
		s := results.HostSample{Rank: int(rank), At: now.Seconds(), MemoryPressure: min((after.MemoryStall-before.MemoryStall)/period, 1)}
		// The kernel counts in hundredths of a second, too coarse for a shorter period.
		if total := after.Total - before.Total; total > 0 && period > 0.2 {
			s.Load = min(max(after.Busy-before.Busy-ours[c.door.joined[rank].Machine]-launcher, 0)/total, 1)
			s.Steal = (after.Steal - before.Steal) / total
		}
		for name, count := range after.Counters {
			if earlier, ok := before.Counters[name]; ok && count > earlier {
				if s.Counters == nil {
					s.Counters = map[string]uint64{}
				}
				s.Counters[name] = count - earlier
			}
		}
		c.store.writer.Sample(s)
	}
}
