package main

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"sync"

	"linktest/diagnose"
	"linktest/results"
)

// What --quick does, and what it may take on the largest machine from its start to a confirmed finding.
const (
	quickRetests          = 3
	speedRuns             = 20
	hostSteps, cableSteps = 12, 24
)

// scoreSpeed counts the steps of a quick run on 4,096 hosts, and its turns of retests until the planted part is confirmed.
func (s *scorer) scoreSpeed() error {
	for _, row := range []struct {
		name    string
		plant   func(*machine)
		changes []change
		allowed int
	}{
		{"a host, four rounds, Slurm's tree", (*machine).slowHost, []change{knowing(slurmTree), quick}, hostSteps},
		{"a host, a cover by routes", (*machine).slowHost, []change{routes, covering}, hostSteps},
		{"a cable, a cover by routes", (*machine).slowCable, []change{routes, covering}, cableSteps},
	} {
		kind := faulty("speed: "+row.name, row.plant, append(row.changes, largest)...)
		if !s.only.MatchString(kind.name) {
			continue
		}
		var mu sync.Mutex
		var steps []int
		sum, err := s.repeat(speedRuns, func(seed uint64) (*trial, error) {
			t, took, err := tryUntilConfirmed(kind, seed)
			if err != nil {
				return nil, err
			}
			t.tally.right = ratio{}
			t.expect(&t.tally.right, t.isConfirmed() && took <= row.allowed, fmt.Sprint(took, " steps"))
			mu.Lock()
			defer mu.Unlock()
			if t.isConfirmed() {
				steps = append(steps, took)
			}
			return t, nil
		})
		if err != nil {
			return err
		}
		figure := fmt.Sprintf("%v; %d confirmed", sum.right, len(steps))
		if slices.Sort(steps); len(steps) > 0 {
			figure += fmt.Sprintf(", in %d to %d steps, median %d", steps[0], steps[len(steps)-1], steps[len(steps)/2])
		}
		s.demand(fmt.Sprintf("%s: confirmed in %d steps", row.name, row.allowed), sum.right.bad() == 0, "%s", figure)
	}
	return nil
}

// tryUntilConfirmed returns the trial with the fewest retests that confirms the part, or else the whole one.
func tryUntilConfirmed(kind scenario, seed uint64) (t *trial, steps int, err error) {
	m := kind.build(seed)
	m.noRetests = true
	if _, err := m.test(); err != nil {
		return nil, 0, err
	}
	m.noRetests = false
	sweep := &m.run.Sweeps[0]
	// A retest's result is stored when its turn ends, so a run that stops there has the verdict.
	confirms := func(retests []results.Retest) bool {
		sweep.Retests = retests
		result, errCheck := diagnose.Check(m.run, m.options)
		if err = cmp.Or(err, errCheck); err == nil {
			t = judge(kind, m, result)
		}
		return err != nil || t.isConfirmed()
	}
	for range retestRounds {
		turns, errPlan := m.retestRound(0, quickRetests)
		if err = errPlan; confirms(sweep.Retests) || turns == 0 {
			break
		}
	}
	if err != nil {
		return nil, 0, err
	}
	all := sweep.Retests
	var ends []int // of the turns
	for i := range all {
		if i+1 == len(all) || !all[i+1].Together {
			ends = append(ends, i+1)
		}
	}
	turns := sort.Search(len(ends)-1, func(turn int) bool { return confirms(all[:ends[turn]]) }) + 1
	confirms(all[:ends[turns-1]])
	return t, len(sweep.Steps) + turns, err
}

// isConfirmed reports whether the planted part is confirmed, and no sound one named.
func (t *trial) isConfirmed() bool {
	confirms := func(c claim) bool { return c.Confirmed && t.exact(t.faults[0], c) }
	return slices.ContainsFunc(t.claims, confirms) && t.tally.fair.bad() == 0
}
