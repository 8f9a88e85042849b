// Package model finds the fewest parts of a cluster that explain one sweep, and plans the
// retests that settle what is open. docs/method.md states the model; parameters.go has its constants.
//
//	collect.go    cells and retests become flows
//	arrange.go    the ends get their place in the topology, or in groups that the times show
//	parts.go      which parts a flow crossed
//	expected.go   how long a flow takes if they are sound, and whether others were in its way
//	search.go     the explanation with the best penalised likelihood
//	slowness.go   the likelihood of times
//	counts.go     the likelihood of failures, lost packets and dips
//	culprit.go    how far the retests bear an explanation out
//	standing.go   what is known of each end, and what is left unexplained
//	plan.go       the next retests
package model
