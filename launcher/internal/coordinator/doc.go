// Package coordinator runs a plan on workers that somebody else has started: it
// waits for them, places them, gives the orders of each step, decides what a failure
// means for the rest of the run, and streams the results into the file.
//
// Each job is a type that owns its state, and uses only those above it here. Coordinator puts them together.
//
//	clock, incidents, store   whether the run goes on, what went wrong, and the file
//	roster, absences          who is alive and fit, and who may come back
//	dispatcher                one order to the ranks, and their replies
//	starter                   from joining to open endpoints
//	rests, lookout            the pauses between steps, and the faults that show so far
//	meetings                  pairs that measure their cells
//	tracer, prober            the paths of flows, and why some fail
//	progress                  how far the run is, and the time that it still needs
//	planner                   the steps that are asked for and fit the time
//	stepper, rejoiner         one step, and the pairs that wait for a lost rank
//	retester, reviver         measuring again, and ranks that were set aside
//	gpuTester                 copies to each GPU, and host memory as a control
//	loader, collectives       steps with several links to a rank
//	walker                    the passes of all sweeps
package coordinator
