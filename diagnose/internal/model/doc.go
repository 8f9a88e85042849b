// Package model finds the fewest parts of a cluster that explain one sweep, and plans the
// retests that settle what is open. docs/method.md states the model; parameters.go has its constants.
//
//	collect.go, flow.go         cells and retests become flows
//	arrange.go, infer.go        the ends get their place in the topology, or in groups that the times show
//	parts.go, walk.go           which parts a flow crossed
//	expected.go, congestion.go  how long a flow takes if they are sound, and whether others were in its way
//	bounds.go                   how slow each part can be at most
//	search.go                   the explanation with the best penalised likelihood
//	slowness.go, failure.go,
//	loss.go, dips.go            the likelihood of each symptom
//	culprit.go, retests.go      how sure an explanation is, and how far the retests bear it out
//	streams.go                  latency or bandwidth, sending or receiving
//	standing.go                 what is known of each end, and what is left unexplained
//	plan.go, settle.go,
//	cover.go                    the next retests
package model
