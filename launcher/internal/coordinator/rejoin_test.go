package coordinator

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"linktest/internal/facts/outage"
	"linktest/internal/run/protocol"
	"linktest/results"
)

var manyRanks = flag.Int("ranks", 2048, "of which a quarter is lost")

const (
	timeout = 10 * time.Second
	// forever outlasts every time-out of a run.
	forever = 10 * time.Minute
	// slack is the ticks by which silence is counted, and the wait for a signal that might explain it.
	slack = 3 * time.Second
)

// timed is a simulation on a simulated clock, on which only waiting takes time.
type timed struct {
	*results.Run
	Outcome
	results.Summary
	took time.Duration
}

// inSimulatedTime runs a simulation, in which a meeting takes a tenth of a second, and lets prepare adjust it.
func inSimulatedTime(t *testing.T, ranks int, prepare func(*simulation), check func(*testing.T, timed)) {
	synctest.Test(t, func(t *testing.T) {
		sim := simulate(ranks)
		sim.profile.Timeout = timeout
		sim.measure = func(rank, _ int32, _ *protocol.Meet) protocol.Measured {
			time.Sleep(time.Second / 10)
			return well(rank)
		}
		prepare(sim)
		defer time.Sleep(2 * forever) // until every rank has ended
		start := time.Now()
		run, outcome := sim.run(t)
		sum, err := run.Summarize(0)
		if err != nil {
			t.Fatal(err)
		}
		check(t, timed{run, outcome, sum, time.Since(start)})
	})
}

// cutAfterFirstStep takes ranks from first up to end off the network; -1 is the launcher.
func cutAfterFirstStep(first, end int, d time.Duration) func(*simulation) {
	return func(sim *simulation) {
		sim.after = func(step int) {
			if step != 1 {
				return
			}
			for _, s := range sim.sites[first+1 : end+1] {
				s.cutOff(d)
			}
		}
	}
}

func TestOutagesAreRiddenOut(t *testing.T) {
	const ranks = 70 // the launcher's children are 0, 3, 6 and so on
	for name, cut := range map[string]func(*simulation){
		"launcher":   cutAfterFirstStep(-1, 0, 50*time.Second),
		"everywhere": cutAfterFirstStep(-1, ranks, 50*time.Second),
		"inner node": cutAfterFirstStep(3, 4, 18*time.Second),
		"leaf":       cutAfterFirstStep(4, 5, 18*time.Second),
		"rack":       cutAfterFirstStep(10, 30, 14*time.Second),
	} {
		t.Run(name, func(t *testing.T) {
			inSimulatedTime(t, ranks, cut, func(t *testing.T, r timed) {
				returned := slices.ContainsFunc(r.Ranks, func(r results.Rank) bool { return r.Outage.Length > 0 })
				whole := len(states(r.Run)) == 0 && r.Measured == ranks*(ranks-1)
				if !returned || !whole || r.Outcome != (Outcome{Complete: true}) {
					t.Errorf("%+v with %v, %+v", r.Outcome, states(r.Run), r.Summary)
				}
				for from := range ranks {
					if cells, _ := r.Cells(nil, 0, from); len(cells) > ranks {
						t.Errorf("rank %d has %d cells: more than the pair of the outage were repeated", from,
							len(cells))
					}
				}
			})
		})
	}
}

func TestAnOutagePastTheGraceIsNobodysFault(t *testing.T) {
	inSimulatedTime(t, 8, cutAfterFirstStep(-1, 0, forever), func(t *testing.T, r timed) {
		said := strings.HasSuffix(r.Stopped, "lost contact with all other hosts")
		if r.Outcome != (Outcome{}) || !said || r.Failed != 8 || r.took > timeout+time.Minute+slack {
			t.Errorf("%+v, %q, %+v after %v", r.Outcome, r.Stopped, r.Summary, r.took)
		}
	})
}

func TestADeadNodeCostsAtMostTwoTimeouts(t *testing.T) {
	inSimulatedTime(t, 8, cutAfterFirstStep(2, 3, forever), func(t *testing.T, r timed) {
		lost := states(r.Run)
		if len(lost) != 1 || lost[2] != results.Lost || r.Outcome != (Outcome{true, true}) || r.took > 2*timeout+slack {
			t.Errorf("%+v with %v after %v", r.Outcome, lost, r.took)
		}
	})
}

func TestLosingAQuarterCostsOneTimeout(t *testing.T) {
	const rounds = 4
	ranks := *manyRanks
	first, end := ranks/2+1, ranks/2+1+ranks/4 // the first is below a rank that lives on
	for name, lose := range map[string]func(*simulation){
		"silent": cutAfterFirstStep(first, end, forever),
		"killed": func(sim *simulation) {
			sim.dies = func(rank int32, m *protocol.Meet) bool {
				return m.Step == 1 && int(rank) >= first && int(rank) < end
			}
		},
	} {
		prepare := func(sim *simulation) {
			sim.profile.Rounds = rounds
			lose(sim)
		}
		inSimulatedTime(t, ranks, prepare, func(t *testing.T, r timed) {
			lost := states(r.Run)
			t.Logf("%s: %d of %d ranks lost, and the run took %v", name, len(lost), ranks, r.took)
			for rank := range lost {
				if rank < first || rank >= end {
					t.Fatalf("rank %d was lost too", rank)
				}
			}
			steps := len(r.Sweeps[0].Steps)
			if len(lost) != ranks/4 || r.Outcome != (Outcome{}) || steps != rounds || r.took > timeout+slack {
				t.Errorf("%s: %+v after %d steps, with %+v", name, r.Outcome, steps, outage.Find(r.Run))
			}
		})
	}
}

func TestARankThatComesAndGoesIsGivenUp(t *testing.T) {
	flap := func(sim *simulation) {
		sim.measure = func(rank, _ int32, _ *protocol.Meet) protocol.Measured {
			if rank == 2 {
				sim.sites[rank+1].cutOff(timeout + slack)
			}
			return well(rank)
		}
	}
	inSimulatedTime(t, 8, flap, func(t *testing.T, r timed) {
		if lost := states(r.Run); len(lost) != 1 || r.Ranks[2].Outage.Count != mostReturns+1 || !r.Faults {
			t.Errorf("%+v with %v, %+v", r.Outcome, lost, r.Ranks[2])
		}
	})
}

func TestWaitingInVainForAPartnerWithoutControlIsNoFault(t *testing.T) {
	half := func(sim *simulation) {
		sim.measure = func(rank, partner int32, _ *protocol.Meet) protocol.Measured {
			if rank+partner != 1 {
				return well(rank)
			}
			causes := []results.Cause{results.Unreachable, results.NoControl}
			return protocol.Measured{Status: results.Failed, Cause: causes[rank]}
		}
	}
	inSimulatedTime(t, 6, half, func(t *testing.T, r timed) {
		row, _ := r.Row(nil, 0, 0)
		if r.Outcome != (Outcome{}) || r.Failed != 2 || row[0].Cause != results.NoControl {
			t.Errorf("%+v, %+v, %+v", r.Outcome, r.Summary, row[0])
		}
	})
}
