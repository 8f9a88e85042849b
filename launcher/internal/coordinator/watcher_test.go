package coordinator

import (
	"maps"
	"slices"
	"testing"
	"time"

	"linktest/internal/run/protocol"
	"linktest/results"
)

// Ranks 0 and 1 spin on cores 3 and 4 of 128, and a stray process takes half of core 4.
func TestLoadIsThatOfOthersOnTheRanksCore(t *testing.T) {
	var w watcher
	at := func(seconds float64) []results.HostSample {
		full := protocol.CPUTimes{Total: seconds, Busy: seconds}
		host := &protocol.Reading{CPUTimes: protocol.CPUTimes{Total: 128 * seconds, Busy: 2 * seconds},
			Cores: map[int]protocol.CPUTimes{3: full, 4: full}}
		replies := map[int32]protocol.Rested{0: {CPU: seconds, Host: host}, 1: {CPU: seconds / 2}}
		return w.samples(time.Duration(seconds*1e9), replies, func(rank int32) cpu { return cpu{"m", 3 + int(rank)} })
	}
	if got := at(1); len(got) != 0 {
		t.Errorf("the first reading gives %+v", got)
	}
	if got := at(1.125); len(got) != 1 || got[0].PerCore {
		t.Errorf("a period too short to count gives %+v", got)
	}
	got := at(1.25)[0]
	if !got.PerCore || !maps.Equal(got.CoreLoad, map[int]float64{4: 0.5}) || got.Load != 0.5/128 {
		t.Errorf("got %+v", got)
	}
}

func TestCountersGiveRisesAndSaturation(t *testing.T) {
	const symbols, downs, waits = "mlx5_0:1/symbol_error", "mlx5_0:1/link_downed", "mlx5_0:1/port_xmit_wait"
	var w watcher
	for i, step := range []struct {
		values, rises map[string]uint64
		saturated     []string
	}{
		{map[string]uint64{symbols: 65535, downs: 250, waits: 5}, nil, []string{symbols}},
		{map[string]uint64{symbols: 65535, downs: 255}, map[string]uint64{downs: 5}, []string{downs}},
		{map[string]uint64{symbols: 0, downs: 255, waits: 9}, map[string]uint64{waits: 4}, nil},
	} {
		replies := map[int32]protocol.Rested{0: {Host: &protocol.Reading{Counters: step.values}}}
		got := w.samples(time.Duration(i)*time.Second, replies, func(int32) cpu { return cpu{} })[0]
		if !maps.Equal(got.Counters, step.rises) || !slices.Equal(got.Saturated, step.saturated) {
			t.Errorf("reading %d gives %+v", i, got)
		}
	}
}
