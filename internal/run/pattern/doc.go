// Package pattern says who sends to whom in each step, one pattern a file.
//
// A pattern is a pure formula over seats, which are numbered from 0. It knows nothing of ranks, hosts or
// transports, and holds no table, so whoever knows its few numbers can work out any seat's flows.
package pattern
