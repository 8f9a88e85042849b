package coordinator

import (
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"linktest/internal/facts/counter"
	"linktest/internal/run/protocol"
	"linktest/results"
)

const (
	// minLoadPeriod is twenty of the hundredths of a second in which the kernel counts CPU time.
	// A sample that comes sooner has no load; its period is added to the next.
	minLoadPeriod = 200 * time.Millisecond
	// idleCore is the load below which a core is not recorded.
	idleCore = 0.02
)

// cpu is a CPU of a kernel. Hosts that are containers or namespaces of one machine share theirs.
type cpu struct {
	machine string
	core    int
}

// wholeMachine is the core that stands for all.
const wholeMachine = -2

// launcherMachine is the boot id of this kernel, as a rank on it would report.
var launcherMachine = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// watcher turns the readings of hosts into samples.
type watcher struct {
	at       time.Duration               // of the last sample
	counters map[int32]map[string]uint64 // the last value of each, by the rank that reads the host

	// The load is counted from these.
	loadAt   time.Duration
	loads    map[int32]*protocol.Reading // by the rank that reads the host
	used     map[int32]float64           // CPU seconds, by rank
	launcher float64                     // CPU seconds
}

// samples returns what each host went through since it was last read, in order of rank.
func (w *watcher) samples(now time.Duration, replies map[int32]protocol.Rested,
	cpuOf func(int32) cpu) []results.HostSample {
	first := w.counters == nil
	if first {
		w.counters, w.loads, w.used = map[int32]map[string]uint64{}, map[int32]*protocol.Reading{}, map[int32]float64{}
	}
	w.at = now
	period := now - w.loadAt
	timed := first || period >= minLoadPeriod
	var own ownTime
	if timed {
		own, w.loadAt = w.ownTime(replies, cpuOf), now
	}
	var samples []results.HostSample
	for _, rank := range slices.Sorted(maps.Keys(replies)) {
		reading := replies[rank].Host
		if reading == nil {
			continue
		}
		s := results.HostSample{Rank: int(rank), At: now.Seconds()}
		known := w.counters[rank] != nil
		w.addCounters(&s, reading.Counters)
		if timed {
			if before := w.loads[rank]; before != nil {
				addLoad(&s, before, reading, own, cpuOf(rank).machine)
				s.MemoryPressure = min((reading.MemoryStall-before.MemoryStall)/period.Seconds(), 1)
			}
			w.loads[rank] = reading
		}
		if known || len(s.Saturated) > 0 {
			samples = append(samples, s)
		}
	}
	return samples
}

func (w *watcher) addCounters(s *results.HostSample, values map[string]uint64) {
	last := w.counters[int32(s.Rank)]
	if last == nil {
		last = map[string]uint64{}
		w.counters[int32(s.Rank)] = last
	}
	for name, value := range values {
		before, known := last[name]
		if known && value == before {
			continue
		}
		last[name] = value
		if known && value > before {
			if s.Counters == nil {
				s.Counters = map[string]uint64{}
			}
			s.Counters[name] = value - before
		}
		if value > 0 && counter.Find(name).Saturated(value) {
			s.Saturated = append(s.Saturated, name)
		}
	}
	slices.Sort(s.Saturated)
}

// ownTime is the CPU seconds that the run itself used in a period, which are no load.
type ownTime struct {
	ranks    map[cpu]float64
	launcher float64
}

func (w *watcher) ownTime(replies map[int32]protocol.Rested, cpuOf func(int32) cpu) ownTime {
	own := ownTime{ranks: map[cpu]float64{}, launcher: protocol.CPUSeconds() - w.launcher}
	w.launcher += own.launcher
	for rank, r := range replies {
		where, seconds := cpuOf(rank), r.CPU-w.used[rank]
		own.ranks[where] += seconds
		own.ranks[cpu{where.machine, wholeMachine}] += seconds
		w.used[rank] = r.CPU
	}
	return own
}

// others returns the share of a CPU's time between two readings that other processes used.
// The launcher is not pinned, so it may have run on any CPU of its machine.
func (o ownTime) others(where cpu, before, after protocol.CPUTimes) float64 {
	busy := after.Busy - before.Busy - o.ranks[where]
	if where.machine == launcherMachine() {
		busy -= o.launcher
	}
	return min(max(busy, 0)/(after.Total-before.Total), 1)
}

func stolen(before, after protocol.CPUTimes) float64 {
	return (after.Steal - before.Steal) / (after.Total - before.Total)
}

func addLoad(s *results.HostSample, before, after *protocol.Reading, own ownTime, machine string) {
	if after.Total <= before.Total {
		return
	}
	s.Load = own.others(cpu{machine, wholeMachine}, before.CPUTimes, after.CPUTimes)
	s.Steal = stolen(before.CPUTimes, after.CPUTimes)
	for core, end := range after.Cores {
		start := before.Cores[core]
		if end.Total <= start.Total {
			continue
		}
		s.PerCore = true
		load := min(own.others(cpu{machine, core}, start, end)+stolen(start, end), 1)
		if load < idleCore {
			continue
		}
		if s.CoreLoad == nil {
			s.CoreLoad = map[int]float64{}
		}
		s.CoreLoad[core] = math.Round(load*128) / 128 // which the file stores in two bytes
	}
}
