package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
)

const (
	// stopGrace is how long ranks have to answer once the run is stopping.
	stopGrace = 2 * time.Second
	// signalGrace covers the race when a whole job is signalled: the launcher may
	// hear of a worker's death just before its own signal arrives.
	signalGrace = 500 * time.Millisecond
)

// Signal is the cause of a context that the signal of this name ended.
type Signal string

func (s Signal) Error() string { return "stopped by " + string(s) }

// beingKilled reports whether the run is stopping for a signal that makes srun and mpirun kill their
// ranks. SIGUSR1 kills nobody, and is also how MPICH tells the survivors that a rank has died.
func (c *Coordinator) beingKilled() bool {
	var signal Signal
	return errors.As(context.Cause(c.ctx), &signal) && signal != "SIGUSR1"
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
func order[Reply any](c *Coordinator, o protocol.Order, parts []control.Part, limit time.Duration,
	take func(rank int32, r Reply) reaction) {
	c.root.Start(control.Encode(o), parts)
	deadline := awake.NewTimer(limit)
	defer deadline.Stop()
	cancelled := false
	cancel := func(grace time.Duration) {
		c.root.Cancel()
		cancelled = true
		deadline.Reset(grace)
	}
	stopping := c.ctx.Done()
	needsAll := o.Collective != nil || o.Flows != nil
	for {
		news, done := c.root.Collect()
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
		c.heed(news)
		if done {
			return
		}
		if !cancelled && (proceed == giveUp || needsAll && len(news.Lost) > 0) {
			cancel(2*c.Profile.Timeout + 3*stopGrace)
		}
		select {
		case <-c.root.Ready:
		case <-c.store.overdue():
			c.store.save()
		case <-stopping:
			stopping = nil
			cancel(stopGrace)
		case <-deadline.C:
			switch {
			case !c.going():
				return
			case cancelled:
				c.root.GiveUp(fmt.Sprintf("it did not finish a step within %v", limit.Round(time.Second)))
			default:
				cancel(c.Profile.Timeout + 3*stopGrace)
			}
		}
	}
}

// heed acts on what the tree reports besides replies.
func (c *Coordinator) heed(news control.Report) {
	if news.Stop != "" {
		c.stop(Signal(news.Stop))
	}
	c.lose(news.Lost)
}

// giveUpOn goes on without a rank that a library holds. The fault is as likely
// its partner's, so it is not accused; the run is just not complete.
func (c *Coordinator) giveUpOn(rank int32, why string) {
	c.drop(rank)
	c.unfinished = cmp.Or(c.unfinished, c.name(rank)+" was left out: "+why)
	c.explain("%s is left out from here on: %s", c.name(rank), why)
}

// drop gives a rank no further orders.
func (c *Coordinator) drop(rank int32) {
	c.addresses[rank] = ""
	for _, l := range c.lanes {
		l.leave(rank)
	}
}

// everyone returns a part for each rank that is still there.
func (c *Coordinator) everyone(body func(rank int32) any) []control.Part {
	var parts []control.Part
	for rank, address := range c.addresses {
		if address != "" {
			parts = append(parts, control.Part{Rank: int32(rank), Body: control.Encode(body(int32(rank)))})
		}
	}
	return parts
}
