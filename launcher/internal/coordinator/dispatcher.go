package coordinator

import (
	"fmt"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

const (
	// stopGrace is how long ranks have to answer once the run is stopping.
	stopGrace = 2 * time.Second
	// signalGrace covers the race when a whole job is signalled: the launcher may
	// hear of a worker's death just before its own signal arrives.
	signalGrace = 500 * time.Millisecond
)

// dispatcher gives the ranks one order at a time, and notices those that are lost meanwhile.
type dispatcher struct {
	root     *control.Root
	timeout  time.Duration
	clock    *clock
	roster   *roster
	absences *absences
	store    *store

	lastLoss time.Time
}

// reaction says whether an order should go on after a reply.
type reaction bool

const (
	carryOn reaction = true
	giveUp  reaction = false
)

// order gives an order to the ranks that have a part in it, and passes their
// replies to take. After limit, if take gives up or if one of them is lost while all
// are needed, it is cancelled; ranks that do not answer even then are lost.
func order[Reply any](di *dispatcher, o protocol.Order, parts []control.Part, limit time.Duration,
	take func(rank int32, r Reply) reaction) {
	di.root.Start(control.Encode(o), parts)
	deadline := awake.NewTimer(limit)
	defer deadline.Stop()
	cancelled := false
	cancel := func(grace time.Duration) {
		di.root.Cancel()
		cancelled = true
		deadline.Reset(grace)
	}
	stopping := di.clock.ctx.Done()
	needsAll := o.Collective != nil || o.Flows != nil
	for {
		news, done := di.root.Collect()
		proceed := carryOn
		for _, part := range news.Replies {
			var reply Reply
			if err := control.Decode(part.Body, &reply); err != nil {
				reason := "its reply made no sense: " + err.Error()
				news.Lost = append(news.Lost,
					control.Loss{Rank: part.Rank, Reason: reason, Final: true, At: time.Now()})
			} else if take(part.Rank, reply) == giveUp {
				proceed = giveUp
			}
		}
		di.heed(news)
		if done {
			return
		}
		if !cancelled && (proceed == giveUp || needsAll && len(news.Lost) > 0) {
			cancel(2*di.timeout + 3*stopGrace)
		}
		select {
		case <-di.root.Ready:
		case <-di.store.overdue():
			di.store.save()
		case <-stopping:
			stopping = nil
			cancel(stopGrace)
		case <-deadline.C:
			switch {
			case !di.clock.going():
				return
			case cancelled:
				di.root.GiveUp(fmt.Sprintf("it did not finish a step within %v", limit.Round(time.Second)))
			default:
				cancel(di.timeout + 3*stopGrace)
			}
		}
	}
}

// heed acts on what the tree reports besides replies.
func (di *dispatcher) heed(news control.Report) {
	if news.Stop != "" {
		di.clock.stop(Signal(news.Stop))
	}
	di.lose(news.Lost)
}

// lose drops ranks from the run. Those that die as it is being killed are no fault.
func (di *dispatcher) lose(losses []control.Loss) {
	if len(losses) == 0 {
		return
	}
	// Waiting once is enough for ranks that go together.
	if time.Since(di.lastLoss) > 4*signalGrace {
		select {
		case <-di.clock.ctx.Done():
		case <-time.After(signalGrace):
		}
		di.lastLoss = time.Now()
	}
	for _, loss := range losses {
		if loss.Rank < 0 || int(loss.Rank) >= len(di.roster.addresses) || di.roster.addresses[loss.Rank] == "" {
			continue
		}
		if !di.clock.beingKilled() {
			di.absences.recall(loss)
			o := &di.roster.ranks[loss.Rank].Outage
			o.Count, o.At = o.Count+1, loss.At.Sub(di.clock.started).Seconds()
			di.roster.setState(loss.Rank, results.Lost, loss.Reason)
		}
		di.roster.drop(loss.Rank)
	}
}

// silence is the time after which a rank is lost. A busy host may keep a rank
// from its heartbeat for longer than a short time-out.
func silence(p *profile.Profile) time.Duration { return max(p.Timeout, 2*time.Second) }
