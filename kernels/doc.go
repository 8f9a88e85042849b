// Package kernels says who meets whom in which step, and runs the timed
// exchanges between two ranks over any transport.
package kernels
