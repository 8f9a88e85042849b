// Package model observes one sweep, finds the fewest parts of a cluster that explain what was slow, failed or lost
// packets, and plans the retests that settle what is open. It returns data; the gate in package diagnose judges.
// docs/method.md states the method, and parameters.go has its constants.
//
//	collect.go, sample.go, flow.go  cells and retests become flows
//	arrange.go, infer.go            the ends get their place in the topology, or in groups that the times show
//	norm.go, distance.go            how long a sound flow takes
//	outrun.go                       whether a few flows show that most are slow, or have turned slow
//	observe.go                      which measurements are slow
//	congestion.go                   whether others were in its way
//	parts.go, walk.go               which parts a flow crossed
//	search.go                       the explanation with the best penalised likelihood
//	slowness.go, failure.go,
//	loss.go, dips.go, counts.go     the likelihood of each symptom
//	culprit.go, slowpart.go         which part it is, and by how much it is slow
//	alike.go                        whether parts that are equally slow are one fault
//	sequential.go                   how far the retests bear it out
//	streams.go                      latency or bandwidth, sending or receiving
//	endstats.go                     what is known of each end, and what is left unexplained
//	plan.go, settle.go,
//	followup.go, turns.go           the next retests
//	connections.go                  samples of paths, where a retest cannot repeat one
//	cover.go                        flows that cross every cable
package model
