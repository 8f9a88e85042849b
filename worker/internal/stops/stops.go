// Package stops counts how often the process was stopped and continued, as when Slurm suspends its job.
// The handler is C because os/signal would deliver the news only after the next cell had been reported.
package stops

// #include "stops.h"
import "C"

func init() { C.stops_watch() }

// Count returns the number of stops so far.
func Count() uint { return uint(C.stops_count()) }
