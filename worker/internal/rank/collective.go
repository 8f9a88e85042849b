package rank

import (
	"context"
	"time"

	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/stops"
)

// collective returns the time that the rank spent in an operation of the library's own.
func (r *rank) collective(job control.Job, order *protocol.Collective) protocol.Measured {
	defer r.renewBuffers(order.Lane)
	link := r.links[order.Lane]
	what, run := "the all-to-all", link.AllToAll
	if order.Reduces > 0 {
		what = "the all-reduce"
		run = func(bytes int64) (time.Duration, *kernels.Failure) { return link.AllReduce(bytes, order.Reduces) }
	}
	ctx, cancel := context.WithTimeout(job.Context, order.Limit)
	defer cancel()
	defer r.guard(ctx, job, link, func() any { return stuck(what) })()
	stopsBefore := stops.Count()
	elapsed, failure := run(order.Bytes)
	if stops.Count() != stopsBefore {
		failure = noControl("the process was stopped for a while")
	}
	if failure != nil {
		return failed(failure)
	}
	return protocol.Measured{Status: results.OK, Mean: elapsed.Seconds()}
}
