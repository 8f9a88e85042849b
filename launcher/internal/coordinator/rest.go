package coordinator

import (
	"fmt"
	"slices"
	"time"

	"linktest/internal/run/protocol"
	"linktest/results"
	"linktest/sionfile"
)

// rests are the pauses between steps, in which results are saved and hosts are read.
type rests struct {
	env
	joined  []*joiner // by rank
	watcher watcher
}

// pause is called between steps with the length of the last. Hosts are sampled less often as
// a run goes on, so that a soak of many hours has hundreds of samples and not millions.
func (re *rests) pause(step time.Duration) {
	if re.store.due(step) {
		re.restAndWatch(re.clock.elapsed()-re.watcher.at > re.clock.elapsed()/100, false)
	}
}

// rest saves the results while no pair is being timed, and samples the hosts if asked to.
func (re *rests) rest(sample bool) { re.restAndWatch(sample, true) }

// restAndWatch can leave out the counters of congestion, which would otherwise be in every sample of a soak.
func (re *rests) restAndWatch(sample, congestion bool) {
	defer re.store.save()
	sample = sample && re.clock.going()
	if !sample && !re.store.parallel {
		return
	}
	var o protocol.Rest
	if re.store.parallel {
		o.File = re.store.path
	}
	var watches map[string]*protocol.Watch
	if sample {
		watches = re.watches(congestion)
	}
	parts := re.roster.everyone(func(rank int32) any {
		host := re.roster.ranks[rank].Host
		part := protocol.RestPart{Watch: watches[host], Cells: re.store.handed[rank]}
		delete(watches, host)
		return part
	})
	re.store.handed = nil
	replies := make(map[int32]protocol.Rested, len(parts))
	order(re.dispatcher, protocol.Order{Rest: &o}, parts, re.restLimit(), func(rank int32, r protocol.Rested) reaction {
		replies[rank] = r
		return re.checkSaved(rank, r)
	})
	if sample {
		for _, s := range re.watcher.samples(re.clock.elapsed(), replies, re.cpuOf) {
			re.store.writer.Sample(s)
		}
	}
}

func (re *rests) restLimit() time.Duration { return time.Minute + re.profile.Timeout }

func (re *rests) checkSaved(rank int32, r protocol.Rested) reaction {
	if r.Problem != "" {
		const advice = "--parallel-sion-file needs a file system that all nodes share"
		re.store.check(fmt.Errorf("%s: %s (%s)", re.roster.name(rank), r.Problem, advice))
	}
	return carryOn
}

// watches says what to read of each host.
func (re *rests) watches(congestion bool) map[string]*protocol.Watch {
	watches := map[string]*protocol.Watch{}
	for _, r := range re.roster.ranks {
		if watches[r.Host] == nil {
			watches[r.Host] = &protocol.Watch{Congestion: congestion}
		}
		if w := watches[r.Host]; r.Core >= 0 && !slices.Contains(w.Cores, r.Core) {
			w.Cores = append(w.Cores, r.Core)
		}
	}
	return watches
}

func (re *rests) cpuOf(rank int32) cpu {
	return cpu{machine: re.joined[rank].Machine, core: re.roster.ranks[rank].Core}
}

// readBack passes on the result so far. It is read from the file, since nothing else holds the cells.
func (re *rests) readBack(use func(*results.Run) error) error {
	re.rest(false)
	file, err := sionfile.Open(re.store.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file.Run)
}
