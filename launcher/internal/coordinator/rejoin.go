package coordinator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/base/units"
	"linktest/internal/facts/outage"
	"linktest/internal/run/control"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

const (
	pingsAtOnce = 256
	pingTime    = 2 * time.Second // lets a second SYN go out
	pingPause   = 250 * time.Millisecond
	// stragglerTime is how long after one rank's return those of the same outage are all back.
	stragglerTime = pingTime + time.Second
	// mostReturns bounds what a rank that comes and goes can cost: a time-out each time.
	mostReturns = 10
)

// absences are the lost ranks that may yet come back, and the pairs that wait for them.
type absences struct {
	away    map[int32]*absence
	answers chan answer // has room for every rank
	pings   chan struct{}
	debts   []debt
	returns int
	changed bool // a rank has gone since it was last decided whether to wait
}

// absence is what a rank had before it was lost.
type absence struct {
	address string
	open    []bool // by lane
	state   results.State
	reason  string
	since   time.Time
}

// answer ends an absence.
type answer struct {
	rank int32
	back bool // else it is dead, or its grace is over
}

// debt is the pairs of one step that were not measured because a rank was away.
type debt struct {
	pass   plan.Pass
	pairs  []plan.Pair
	failed []failedCell // are stored only if their pair is never made up
}

type failedCell struct {
	from int32
	cell results.Cell
}

func (f failedCell) pair() plan.Pair { return plan.Pair{A: f.from, B: f.cell.To} }

func newAbsences(ranks int) absences {
	return absences{away: map[int32]*absence{}, answers: make(chan answer, ranks),
		pings: make(chan struct{}, pingsAtOnce)}
}

// recall begins to look for a rank that is being lost, unless it cannot be of use again.
func (c *Coordinator) recall(loss control.Loss) {
	r := &c.run.Ranks[loss.Rank]
	setUp := c.store.writer != nil
	if !setUp || loss.Final || r.Outage.Count >= mostReturns || c.Profile.Grace == 0 {
		return
	}
	a := &absence{address: c.addresses[loss.Rank], state: r.State, reason: r.Reason, since: loss.At}
	for _, l := range c.lanes {
		a.open = append(a.open, l.ranks[loss.Rank].open)
	}
	c.away[loss.Rank], c.changed = a, true
	go func() {
		c.answers <- answer{loss.Rank, c.comesBack(control.Member{Rank: loss.Rank, Address: a.address})}
	}()
}

// comesBack pings a rank until it answers, turns out to be dead, or has used up its grace.
func (c *Coordinator) comesBack(member control.Member) bool {
	grace, cancel := awake.WithTimeout(c.ctx, c.Profile.Grace)
	defer cancel()
	for {
		select {
		case c.pings <- struct{}{}:
		case <-grace.Done():
			return false
		}
		ctx, cancel := context.WithTimeout(grace, pingTime)
		err := c.registry.network.Ping(ctx, control.Launcher, member)
		cancel()
		<-c.pings
		if err == nil || errors.Is(err, control.ErrGone) {
			return err == nil
		}
		time.Sleep(pingPause)
	}
}

// rejoin is called between steps. It takes back the ranks that have returned, and makes up their pairs. The
// run goes on without the others, unless they are most of the hosts: then it waits, as the trouble is likely its own.
func (c *Coordinator) rejoin() {
	for (c.changed || len(c.answers) > 0) && c.going() {
		c.changed = false
		c.awaitAnswers(c.Profile.Grace, c.mostHostsAway)
		c.repay()
	}
}

// linger is rejoin for when there is nothing else to do. It gives a host or two, which would be named as faulty,
// until one time-out after their loss. It reports whether any rank came back.
func (c *Coordinator) linger() bool {
	before := c.returns
	c.rejoin()
	for len(c.away) > 0 && c.hostsAway() < outage.ManyHosts && c.going() && !c.overBudget() {
		var left time.Duration
		for _, a := range c.away {
			left = max(left, c.silence()-time.Since(a.since))
		}
		if left <= 0 {
			break
		}
		c.awaitAnswers(left, func() bool { return true })
		c.repay()
		c.rejoin()
	}
	return c.returns > before
}

func (c *Coordinator) hostsAway() int {
	hosts := map[string]bool{}
	for rank := range c.away {
		hosts[c.run.Ranks[rank].Host] = true
	}
	return len(hosts)
}

func (c *Coordinator) mostHostsAway() bool {
	heard := map[string]bool{}
	for rank, address := range c.addresses {
		if address != "" {
			heard[c.run.Ranks[rank].Host] = true
		}
	}
	return c.hostsAway() > len(heard)
}

// awaitAnswers takes the answers that have come, and for at most limit waits for more while that is worth it.
func (c *Coordinator) awaitAnswers(limit time.Duration, worthWaiting func() bool) {
	timer := awake.NewTimer(limit)
	defer timer.Stop()
	look := time.NewTicker(pingPause)
	defer look.Stop()
	var lastReturn time.Time
	for looks := 0; ; looks++ {
		if c.takeAnswers() {
			lastReturn = time.Now()
		}
		stragglers := looks > 0 && time.Since(lastReturn) < stragglerTime
		if len(c.away) == 0 || c.overBudget() || !stragglers && !worthWaiting() {
			return
		}
		if looks == 1 { // by now the ranks that are dead have been found so
			c.store.save()
			c.Observer.Note("waiting up to %v for %s to answer again",
				limit.Round(time.Second), units.Count(len(c.away), "rank"))
		}
		select {
		case <-look.C:
		case <-timer.C:
			c.takeAnswers()
			return
		case <-c.ctx.Done():
			return
		}
		news, _ := c.root.Collect()
		c.heed(news)
	}
}

// takeAnswers readmits the ranks that have come back, and reports whether there were any.
func (c *Coordinator) takeAnswers() bool {
	var back []int32
	for range len(c.answers) {
		answer := <-c.answers
		if answer.back {
			c.readmit(answer.rank)
			back = append(back, answer.rank)
		}
		delete(c.away, answer.rank)
	}
	if len(back) == 0 {
		return false
	}
	c.returns += len(back)
	c.root.Readmit(back)
	c.Observer.Note("%s came back, and will make up the missed pairs", units.Count(len(back), "rank"))
	c.rest(false) // a rank that writes its own cells may not have opened the file yet
	return true
}

func (c *Coordinator) readmit(rank int32) {
	a := c.away[rank]
	c.addresses[rank] = a.address
	for i, l := range c.lanes {
		if a.open[i] {
			l.ranks[rank].open = true
			l.open++
		}
	}
	c.run.Ranks[rank].Outage.Length += time.Since(a.since).Seconds()
	c.setState(rank, a.state, a.reason)
}

// awaited reports whether a pair cannot be measured now, but may be later.
func (c *Coordinator) awaited(l *lane, p plan.Pair) bool {
	a, b := c.away[p.A] != nil, c.away[p.B] != nil
	return (a || b) && (a || l.fit(p.A)) && (b || l.fit(p.B))
}

func (c *Coordinator) laneOf(pass plan.Pass) *lane { return c.lanes[c.plan.Sweeps[pass.Sweep].Lane] }

// storeFailed stores the failed cells of a step, except those whose pairs may yet be made up.
func (c *Coordinator) storeFailed(pass plan.Pass, pairs []plan.Pair, failed []failedCell) {
	if len(failed) == 0 {
		return
	}
	lacks := map[int32]bool{}
	for _, f := range failed {
		lacks[f.from] = true
	}
	whole := func(p plan.Pair) bool { return !lacks[p.A] && !lacks[p.B] }
	c.owe(pass, slices.DeleteFunc(slices.Clone(pairs), whole), failed)
}

// owe notes which pairs of a step wait for a rank, and stores the failed cells of all others.
func (c *Coordinator) owe(pass plan.Pass, pairs []plan.Pair, failed []failedCell) {
	d, l := debt{pass: pass}, c.laneOf(pass)
	for _, f := range failed {
		if f.cell.Cause == results.RankLost && c.awaited(l, f.pair()) {
			d.failed = append(d.failed, f)
			continue
		}
		c.store.cell(pass.Sweep, f.from, f.cell)
		if f.cell.Cause == results.NoControl {
			c.unfinished = cmp.Or(c.unfinished, "some pairs could not meet on the management network")
		}
	}
	if len(c.away) == 0 {
		return
	}
	for _, p := range pairs {
		if c.awaited(l, p) {
			d.pairs = append(d.pairs, p)
		}
	}
	if len(d.pairs) > 0 {
		c.debts = append(c.debts, d)
	}
}

// repay measures the pairs whose ranks are back, in the company that they would have had.
func (c *Coordinator) repay() {
	debts := c.debts
	c.debts = nil
	for _, d := range debts {
		l := c.laneOf(d.pass)
		possible := c.going() && !c.overBudget() && l.abandoned == ""
		due := func(p plan.Pair) bool { return possible && l.fit(p.A) && l.fit(p.B) }
		c.owe(d.pass, d.pairs, slices.DeleteFunc(d.failed, func(f failedCell) bool { return due(f.pair()) }))
		pairs := slices.DeleteFunc(d.pairs, func(p plan.Pair) bool { return !due(p) })
		if len(pairs) > 0 {
			c.step(d.pass, pairs)
		}
	}
}

// giveUpAbsent stores the cells that failed with ranks which never came back.
func (c *Coordinator) giveUpAbsent() {
	clear(c.away)
	for _, d := range c.debts {
		c.owe(d.pass, nil, d.failed)
	}
	c.debts = nil
}
