// Package loads holds streams, rings, incasts, latency under load, rails and tails against known truth:
// links whose rates and queues the test has set, and what iperf3 and sockperf read on the same links.
// It needs a machine that is otherwise idle, or the wait for a core is measured with the link.
package loads
