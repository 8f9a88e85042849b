package coordinator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"linktest/internal/base/exit"
	"linktest/results"
)

// UnfitError is a set-up that failed in a mode which needs every rank, and may succeed without some nodes.
type UnfitError struct {
	error
	Nodes []results.OmittedNode
	Guess bool // nothing speaks against the nodes but that their ranks were the first to go
}

func (e *UnfitError) Unwrap() error { return e.error }

// errUnfit ends a set-up in which the other ranks would wait for one that has failed.
var errUnfit = errors.New("a rank could not be set up")

// markUnfit records a rank's problem, if it has one, with a mode that needs every rank.
func (c *Coordinator) markUnfit(rank int32, mode, problem string) {
	if problem == "" || !c.Restartable {
		return
	}
	c.unfit[rank] = fmt.Sprintf("mode %s does not work there: %s", mode, problem)
	c.stop(errUnfit)
}

// blameSetUp adds to a set-up's error the nodes that caused it, if the run can start again without them.
func (c *Coordinator) blameSetUp(err error) error {
	cause := context.Cause(c.ctx)
	if !c.Restartable || !c.needsWorld() || exit.Of(err) == exit.Usage || cause != nil && !errors.Is(cause, errUnfit) {
		return err
	}
	// A rank that aborts in MPI_Init is barely ahead of those that are ended for it. The next start tests the guess.
	c.blameFirstToGo(0)
	guess := len(c.unfit) == 0 && c.unfinished != ""
	// Each of these can lead to the next on other nodes.
	for _, state := range []results.State{results.Absent, results.Lost} {
		if len(c.unfit) > 0 {
			break
		}
		for rank, r := range c.run.Ranks {
			if r.State == state {
				c.unfit[int32(rank)] = fmt.Sprintf("rank %d was %v at the start: %s", rank, state, r.Reason)
			}
		}
	}
	ranks := slices.Sorted(maps.Keys(c.unfit))
	if errors.Is(err, errUnfit) {
		err = fmt.Errorf("%s: %s", c.name(ranks[0]), c.unfit[ranks[0]])
	}
	if len(ranks) == 0 || 2*len(ranks) > len(c.run.Ranks) { // what most ranks have is no node's fault
		return err
	}
	unfit, named := &UnfitError{error: err, Guess: guess}, map[string]bool{}
	for _, rank := range ranks {
		if node := c.run.Ranks[rank].Node; !named[node] {
			named[node] = true
			unfit.Nodes = append(unfit.Nodes, results.OmittedNode{Node: node, Reason: c.unfit[rank], Fault: true})
		}
	}
	return unfit
}
