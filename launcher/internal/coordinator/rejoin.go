package coordinator

import (
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/base/units"
	"linktest/internal/facts/outage"
)

// rejoiner decides when to wait for lost ranks, and takes back those that return.
type rejoiner struct {
	env
	absences *absences
	rests    *rests
	stepper  *stepper

	returns int
}

// rejoin is called between steps. It takes back the ranks that have returned, and makes up their pairs. The
// run goes on without the others, unless they are most of the hosts: then it waits, as the trouble is likely its own.
func (rj *rejoiner) rejoin() {
	for (rj.absences.changed || len(rj.absences.answers) > 0) && rj.clock.going() {
		rj.absences.changed = false
		rj.awaitAnswers(rj.profile.Grace, rj.absences.mostHostsAway)
		rj.stepper.repay()
	}
}

// linger is rejoin for when there is nothing else to do. It gives a host or two, which would be named as faulty,
// until one time-out after their loss. It reports whether any rank came back.
func (rj *rejoiner) linger() bool {
	before := rj.returns
	rj.rejoin()
	for len(rj.absences.away) > 0 && rj.absences.hostsAway() < outage.ManyHosts && rj.clock.going() && !rj.clock.overBudget() {
		var left time.Duration
		for _, a := range rj.absences.away {
			left = max(left, silence(rj.profile)-time.Since(a.since))
		}
		if left <= 0 {
			break
		}
		rj.awaitAnswers(left, func() bool { return true })
		rj.stepper.repay()
		rj.rejoin()
	}
	return rj.returns > before
}

// awaitAnswers takes the answers that have come, and for at most limit waits for more while that is worth it.
func (rj *rejoiner) awaitAnswers(limit time.Duration, worthWaiting func() bool) {
	timer := awake.NewTimer(limit)
	defer timer.Stop()
	look := time.NewTicker(pingPause)
	defer look.Stop()
	var lastReturn time.Time
	for looks := 0; ; looks++ {
		if rj.takeAnswers() {
			lastReturn = time.Now()
		}
		stragglers := looks > 0 && time.Since(lastReturn) < stragglerTime
		if len(rj.absences.away) == 0 || rj.clock.overBudget() || !stragglers && !worthWaiting() {
			return
		}
		if looks == 1 { // by now the ranks that are dead have been found so
			rj.store.save()
			rj.incidents.note("waiting up to %v for %s to answer again",
				limit.Round(time.Second), units.Count(len(rj.absences.away), "rank"))
		}
		select {
		case <-look.C:
		case <-timer.C:
			rj.takeAnswers()
			return
		case <-rj.clock.ctx.Done():
			return
		}
		news, _ := rj.dispatcher.root.Collect()
		rj.dispatcher.heed(news)
	}
}

// takeAnswers readmits the ranks that have come back, and reports whether there were any.
func (rj *rejoiner) takeAnswers() bool {
	var back []int32
	for range len(rj.absences.answers) {
		answer := <-rj.absences.answers
		if answer.back {
			rj.absences.readmit(answer.rank)
			back = append(back, answer.rank)
		}
		delete(rj.absences.away, answer.rank)
	}
	if len(back) == 0 {
		return false
	}
	rj.returns += len(back)
	rj.dispatcher.root.Readmit(back)
	rj.incidents.note("%s came back, and will make up the missed pairs", units.Count(len(back), "rank"))
	rj.rests.rest(false) // a rank that writes its own cells may not have opened the file yet
	return true
}
