package diagnose_test

import (
	"testing"

	"linktest/results"
)

// Neither host of a failed pair is accused while nothing else of the two was tried.
func TestOneFailureNamesItsPair(t *testing.T) {
	l := newLab(t, 8, 1).leaves(4).fail(results.Unreachable, rank(5))
	l.skip(func(p probe) bool { return p.from%4 != p.to%4 })
	if o := l.check(); o.Findings[0].ID != "pair:n02,n06" {
		t.Error(o.text())
	}
}

func TestLeavesThatReachOnlyThemselves(t *testing.T) {
	l := newLab(t, 16, 1).leaves(4).fail(results.Unreachable, across(4))
	l.check().is(faulty, "fault unreachable").says("only with those on their own switch")
}

// Without a topology, hosts that still reach some others may be sound ones behind a dead cable.
func TestHostsThatArePartlyCutOffAreNotAccused(t *testing.T) {
	l := newLab(t, 16, 1).fail(results.Unreachable, func(p probe) bool {
		return min(p.from, p.to) < 2 && max(p.from, p.to) >= 6
	})
	l.check().is(faulty, "fault unreachable").says("n[01-02]", "reached some others")
}

// The connection between two dead hosts is not one that either still has.
func TestTwoDeadHostsAreEachNamed(t *testing.T) {
	l := newLab(t, 8, 1).fail(results.Unreachable, rank(2)).fail(results.Unreachable, rank(5))
	l.check().is(faulty, "fault unreachable n03", "fault unreachable n06")
}

func TestDeadHostIsNamedBesideADeadUplink(t *testing.T) {
	l := newLab(t, 16, 1).fail(results.Unreachable, leaving(4, 1)).fail(results.Unreachable, rank(12))
	l.check().is(faulty, "fault unreachable", "fault unreachable n13").says("n[05-08]")
}

// A host that was set aside is probed with a single partner in later sweeps.
func TestDeadHostExplainsItsPairInAnotherSweep(t *testing.T) {
	l := newLab(t, 8, 1).fail(results.Unreachable, rank(5))
	l.Sweeps = append(l.Sweeps, l.Sweeps[0])
	l.Sweeps[0].MessageBytes = 8
	l.effects = append(l.effects, func(sweep int, p probe, c *results.Cell) {
		if sweep == 1 && p.touches(5) && !p.touches(0) {
			c.Status = results.Untested
		}
	})
	l.check().is(faulty, "fault unreachable n06")
}

// from holds for some cells from a step on, and in the retests.
func from(step int, is func(probe) bool) func(probe) bool {
	return func(p probe) bool { return is(p) && (p.alone() || p.step >= step) }
}

func TestHostsThatDieInASweepAreNamedWithTheTime(t *testing.T) {
	l := newLab(t, 16, 1).leaves(4).fail(results.Unreachable, from(5, rank(2))).fail(results.Unreachable, from(8, rank(9)))
	l.check().is(faulty, "fault unreachable n03", "fault unreachable n10").says("since step 5", "since step 8")
}

func TestUplinkThatDiesInASweepAccusesNoHost(t *testing.T) {
	newLab(t, 16, 1).fail(results.Unreachable, from(8, leaving(4, 1))).test().is(faulty, "fault unreachable")
}

func TestDeadRails(t *testing.T) {
	onTwoRails := func(deadOnFirst func(probe) bool) *lab {
		l := newLab(t, 8, 1)
		l.Sweeps = append(l.Sweeps, l.Sweeps[0])
		l.Sweeps[0].Rail, l.Sweeps[1].Rail = "rail0", "rail1"
		l.effects = append(l.effects, func(sweep int, p probe, c *results.Cell) {
			if sweep == 0 && deadOnFirst(p) {
				c.Status, c.Cause = results.Failed, results.Unreachable
			}
		})
		return l
	}
	onTwoRails(across(1)).check().is(faulty, "fault unreachable rail0").says("Rail rail0 carries no data")
	onTwoRails(rank(2)).slow(2, rank(2)).test().says("rail1 of n03: ", "rail0 of n03 cannot exchange data")
}

func TestNoSwitchIsAccusedWhenEverythingDies(t *testing.T) {
	newLab(t, 16, 1).leaves(4).fail(results.Unreachable, from(8, across(1))).test().is(faulty, "fault unreachable")
}
