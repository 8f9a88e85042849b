package diagnose

import (
	"strings"
	"testing"

	"linktest/results"
)

func TestBusyIsTheRanksOwnCore(t *testing.T) {
	type sample = results.HostSample
	for _, c := range []struct {
		name    string
		samples []sample
		cited   string // empty if it is not busy
	}{
		{"16 processes on 128 cores, one on the rank's",
			[]sample{{At: 9, Load: 0.125, PerCore: true, CoreLoad: map[int]float64{7: 0.5}}}, "50% of core 7"},
		{"other cores", []sample{{At: 9, Load: 0.9, PerCore: true, CoreLoad: map[int]float64{6: 1}}}, ""},
		{"a moment of a soak",
			[]sample{{At: 2, PerCore: true, CoreLoad: map[int]float64{7: 1}}, {At: 100, PerCore: true}}, ""},
		{"memory", []sample{{At: 9, MemoryPressure: 0.3, PerCore: true}}, "stalled on memory for 30%"},
		{"whole host", []sample{{At: 9, Load: 0.3}}, "30% of its CPU time"},
		{"whole host, stolen", []sample{{At: 9, Steal: 0.2}}, "hypervisor took 20%"},
		{"whole host, nearly idle", []sample{{At: 9, Load: 0.1}}, ""},
	} {
		run := quietRun("eth0", append(c.samples, sample{Rank: 1, At: 9}, sample{Rank: 2, At: 9})...)
		check := checkerWith(t, run, Options{})
		busy, cited := check.busyCore(0), strings.Join(check.citeHost(0), " ")
		if busy != (c.cited != "") || busy != (cited != "") || !strings.Contains(cited, c.cited) || check.busyCore(1) {
			t.Errorf("%s: busy is %v, and it says %q", c.name, busy, cited)
		}
	}
}

func TestRecordedHogOnAllHosts(t *testing.T) {
	c := checkerWith(t, savedRun(t, "cpu-hog-after.sion"), Options{})
	for rank := range c.Run.Ranks {
		if !c.busyCore(rank) {
			t.Errorf("rank %d is not busy at a load of %v", rank, c.coreLoad(rank))
		}
	}
}
