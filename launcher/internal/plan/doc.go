// Package plan works out what a run will do, without doing it: its sweeps, the
// pairs of each step, the memory it needs and what fits in a time budget.
package plan
