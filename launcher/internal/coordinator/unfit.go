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
func (su *starter) markUnfit(rank int32, mode, problem string) {
	if problem == "" || !su.restartable {
		return
	}
	su.unfit[rank] = fmt.Sprintf("mode %s does not work there: %s", mode, problem)
	su.clock.stop(errUnfit)
}

// blameSetUp adds to a set-up's error the nodes that caused it, if the run can start again without them.
func (su *starter) blameSetUp(err error) error {
	cause := context.Cause(su.clock.ctx)
	if !su.restartable || !needsWorld(su.profile) || exit.Of(err) == exit.Usage || cause != nil && !errors.Is(cause, errUnfit) {
		return err
	}
	// A rank that aborts in MPI_Init is barely ahead of those that are ended for it. The next start tests the guess.
	su.roster.blameFirstToGo(0)
	guess := len(su.unfit) == 0 && su.incidents.unfinished != ""
	// Each of these can lead to the next on other nodes.
	for _, state := range []results.State{results.Absent, results.Lost} {
		if len(su.unfit) > 0 {
			break
		}
		for rank, r := range su.roster.ranks {
			if r.State == state {
				su.unfit[int32(rank)] = fmt.Sprintf("rank %d was %v at the start: %s", rank, state, r.Reason)
			}
		}
	}
	ranks := slices.Sorted(maps.Keys(su.unfit))
	if errors.Is(err, errUnfit) {
		err = fmt.Errorf("%s: %s", su.roster.name(ranks[0]), su.unfit[ranks[0]])
	}
	if len(ranks) == 0 || 2*len(ranks) > len(su.roster.ranks) { // what most ranks have is no node's fault
		return err
	}
	unfit, named := &UnfitError{error: err, Guess: guess}, map[string]bool{}
	for _, rank := range ranks {
		if node := su.roster.ranks[rank].Node; !named[node] {
			named[node] = true
			unfit.Nodes = append(unfit.Nodes, results.OmittedNode{Node: node, Reason: su.unfit[rank], Fault: true})
		}
	}
	return unfit
}
