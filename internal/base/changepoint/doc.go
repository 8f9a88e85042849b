// Package changepoint finds where a series of measurements changes its level for good, in a step or by a drift.
//
// Values are logarithms, so a difference is nearly a share. A window of values is a change if noise is too unlikely to
// have put them all so far from the level before them. The noise is learnt from many series of one kind, and need not
// be normal: real measurements have many spikes. The change is then dated by the step or the ramp that fits best.
package changepoint
