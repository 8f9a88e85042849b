package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linktest/diagnose"
	"linktest/internal/base/units"
	"linktest/internal/run/protocol"
	"linktest/results"
)

// shaped makes a simulation of the lab's fabric: messages of 1 MiB at 100 Mbit/s, and with rank 2 at 40.
// A meeting takes as long as its cells would, and one that isDead as long as its patience.
func shaped(sim *simulation, isDead func(a, b int32) bool) {
	const usual, slow = 0.084, 0.21
	sim.profile.Retests, sim.profile.Messages, sim.profile.Warmup = 10, 20, 1
	sim.notes = make(chan note, 1000)
	sim.measure = func(rank, partner int32, m *protocol.Meet) protocol.Measured {
		if isDead != nil && (isDead(rank, partner) || isDead(partner, rank)) {
			time.Sleep(cmp.Or(m.Patience, timeout))
			return protocol.Measured{Status: results.Failed, Cause: results.Unreachable}
		}
		seconds := usual * (1 + float64((rank+partner)%5)/1000)
		if rank == 2 || partner == 2 {
			seconds = slow
		}
		trips := min(m.Test.Messages+m.Test.Warmup, int(m.Test.Cap.Seconds()/(2*seconds))+1)
		cell := units.Duration(2 * seconds * float64(trips))
		if !m.OneWay {
			time.Sleep(cell)
		}
		time.Sleep(cell)
		return protocol.Measured{Status: results.OK, Samples: int32(max(trips-1, 1)), Mean: seconds,
			StdDev: seconds / 1000, Min: seconds * 0.999, Max: seconds * 1.001}
	}
}

func rank5IsDead(a, _ int32) bool { return a == 5 }

// afterSweeps returns how long a run went on after its last step.
func (r timed) afterSweeps() time.Duration {
	steps := r.Sweeps[len(r.Sweeps)-1].Steps
	last := steps[len(steps)-1]
	return r.took - units.Duration(last.Start+last.Duration)
}

// onSlowHost returns the verdict on the host of rank 2, and whether a fault of it is confirmed.
func (r timed) onSlowHost(t *testing.T) (verdict diagnose.Verdict, confirmed bool) {
	result, err := diagnose.Check(r.Run, diagnose.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Hosts[2].Verdict, slices.ContainsFunc(result.Findings, func(f diagnose.Finding) bool {
		return f.Confirmed && slices.Equal(f.Hosts, []string{"n2"})
	})
}

func TestRetestsEndWithinTheirBound(t *testing.T) {
	for _, bound := range []time.Duration{time.Second, 5 * time.Second, time.Minute} {
		prepare := func(sim *simulation) {
			shaped(sim, nil)
			sim.profile.RetestTime, sim.profile.Messages = bound, 2
		}
		inSimulatedTime(t, 8, prepare, func(t *testing.T, r timed) {
			verdict, confirmed := r.onSlowHost(t)
			most := max(bound, (r.took-r.afterSweeps())/4)
			const oneTurn = 3 * time.Second // the first of its length, which nothing foretells
			if r.afterSweeps() > most+oneTurn || verdict == diagnose.Healthy || confirmed != (bound == time.Minute) {
				t.Errorf("with %v: retests of %v, and the slow host is %v (%t)", bound, r.afterSweeps(), verdict, confirmed)
			}
		})
	}
}

func TestRetestsKeepTheirShareBesideADeadHost(t *testing.T) {
	const window = 100 * time.Second
	for name, limit := range map[string]func(*simulation){
		"budget":     func(sim *simulation) { sim.profile.Budget = window },
		"time limit": func(sim *simulation) { sim.limit = window },
	} {
		prepare := func(sim *simulation) {
			shaped(sim, rank5IsDead)
			sim.profile.Messages, sim.profile.CellTime, sim.profile.Iterations = 1000, time.Second, 100
			limit(sim)
		}
		inSimulatedTime(t, 8, prepare, func(t *testing.T, r timed) {
			_, confirmed := r.onSlowHost(t)
			stopped := r.Stopped == ErrTimeLimit.Error()
			if !confirmed || r.took > window || states(r.Run)[5] != results.SetAside || stopped != (name == "time limit") {
				t.Errorf("%s: confirmed %t after %v, with %v, %q", name, confirmed, r.took, states(r.Run), r.Stopped)
			}
		})
	}
}

func TestARunEndsWhenItSaidAndTellsOfItsFaultEarly(t *testing.T) {
	var sim *simulation
	prepare := func(s *simulation) {
		sim = s
		shaped(sim, nil)
	}
	inSimulatedTime(t, 16, prepare, func(t *testing.T, r timed) {
		end, done := time.Now(), 0.0
		for _, f := range sim.forecasts[1:] { // the first comes before any step
			if promised := f.at.Add(f.Sweeps + f.Retests); end.After(promised) || f.Done < done {
				t.Errorf("%v before the end, after %.2f: %+v", end.Sub(f.at), done, f.Status)
			}
			done = f.Done
		}
		var found []note
		for range len(sim.notes) {
			if n := <-sim.notes; strings.HasPrefix(n.text, "found") {
				found = append(found, n)
			}
		}
		if len(found) == 0 || !strings.Contains(found[0].text, "n2") || end.Sub(found[0].at) < r.took/2 {
			t.Errorf("a run of %v ended at %v, and said %v", r.took, end, found)
		}
	})
}

// waits returns how long each step with a failure took.
func (r timed) waits() (waits []time.Duration) {
	for _, s := range r.Sweeps {
		for _, step := range s.Steps {
			if step.Failed > 0 {
				waits = append(waits, units.Duration(step.Duration).Round(time.Second/10))
			}
		}
	}
	return waits
}

func TestWhatIsDeadCostsOneTimeoutInAllSweeps(t *testing.T) {
	for name, c := range map[string]struct {
		isDead func(a, b int32) bool
		waits  []time.Duration
	}{
		"host": {rank5IsDead, []time.Duration{timeout, doubtPatience, doubtPatience}},
		// Each is met in a step of its own at first, and then both in one.
		"two pairs": {func(a, b int32) bool { return a == 0 && b == 1 || a == 4 && b == 6 },
			[]time.Duration{timeout, timeout, deadPathPatience, deadPathPatience}},
	} {
		prepare := func(sim *simulation) {
			shaped(sim, c.isDead)
			sim.profile.Sizes, sim.profile.Messages, sim.profile.Warmup = []int64{1, 2, 3}, 1, 0
		}
		inSimulatedTime(t, 12, prepare, func(t *testing.T, r timed) {
			if !slices.Equal(r.waits(), c.waits) {
				t.Errorf("%s: waited %v, want %v", name, r.waits(), c.waits)
			}
		})
	}
}

func TestAStallBesideADeadHostFailsNoSoundPair(t *testing.T) {
	prepare := func(sim *simulation) {
		shaped(sim, rank5IsDead)
		measure := sim.measure
		sim.measure = func(rank, partner int32, m *protocol.Meet) protocol.Measured {
			if m.Patience == doubtPatience && rank != 5 && partner != 5 {
				return protocol.Measured{Status: results.Failed, Cause: results.Timeout}
			}
			return measure(rank, partner, m)
		}
	}
	inSimulatedTime(t, 8, prepare, func(t *testing.T, r timed) {
		if r.Failed != 2*strikes || r.Measured != 7*6 {
			t.Errorf("%+v", r.Summary)
		}
	})
}

func TestADeadPairThatReturnsIsMeasured(t *testing.T) {
	var mended atomic.Bool
	prepare := func(sim *simulation) {
		shaped(sim, func(a, b int32) bool { return a == 0 && b == 1 && !mended.Load() })
		sim.profile.Sizes = []int64{1, 2}
		sim.after = func(step int) { mended.Store(step >= 7) }
	}
	inSimulatedTime(t, 8, prepare, func(t *testing.T, r timed) {
		if second, err := r.Summarize(1); err != nil || r.Failed != 2 || second.Measured != 8*7 {
			t.Errorf("%+v, and then %+v, %v", r.Summary, second, err)
		}
	})
}

func TestAFaultIsToldOnlyOnceItIsKnown(t *testing.T) {
	var told []string
	lk := &lookout{told: map[string]bool{}, env: env{incidents: &incidents{note: func(format string, args ...any) {
		told = append(told, fmt.Sprintf(format, args...))
	}}}}
	fault := func(host string, confirmed bool) diagnose.Finding {
		return diagnose.Finding{ID: "host:" + host, Summary: host, Severity: diagnose.Fault, Confirmed: confirmed}
	}
	warning := diagnose.Finding{ID: "host:d", Severity: diagnose.Warning}
	for _, look := range [][]diagnose.Finding{
		{fault("a", false), warning}, {fault("b", false), warning}, {fault("b", false), fault("a", false)},
		{fault("b", false)}, {fault("b", true), fault("c", true)}, {fault("b", true)},
	} {
		lk.tell(look)
	}
	if want := []string{"found so far: b", "found and confirmed: b", "found and confirmed: c"}; !slices.Equal(told, want) {
		t.Errorf("told %q", told)
	}
}
