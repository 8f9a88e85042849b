// Package worker is one rank of a run: it joins the launcher, pins itself, runs
// the steps that it is told to, watches its host and hands over its results.
package worker
