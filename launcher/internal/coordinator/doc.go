// Package coordinator runs a plan on workers that somebody else has started: it
// waits for them, places them, gives the orders of each step, decides what a failure
// means for the rest of the run, and streams the results into the file.
package coordinator
