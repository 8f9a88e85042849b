package model

// The parameters of the model. docs/method.md gives the reason for each value at greater length.
const (
	// hostSpread is how much sound hosts of one kind differ, as the deviation of the logarithm of their times.
	hostSpread = 0.025

	// outlier is how many deviations a time must be off before noise is no explanation.
	outlier = 3.5

	// disturbed is the share of measurements that something passing slows, until the retests show it to be more.
	disturbed = 0.02

	// erratic is the likelihood, relative to the most likely time, of a still longer one through a faulty part.
	erratic = 0.05

	// congested is the share of a part's flows that were slow in the sweep and fast alone,
	// from which on its sweep accuses nobody.
	congested = 0.05

	// faultyRuns is the prior chance that a run has a faulty port at all.
	faultyRuns = 0.05

	// hopDelay is the most that one switch and 100 m of fibre add to a message, in seconds.
	hopDelay = 1e-6

	// waitFactor bounds the wait for a shared core by so many times the median time on shared cores.
	waitFactor = 8

	// lossThreshold is the share of lost packets that matters.
	lossThreshold = 1e-3

	// confirmations is how many retests, each beside a control, confirm a fault.
	confirmations = 3

	// confirmingSamples is how many samples those retests must have in all.
	confirmingSamples = 16

	// tempering is the power to which a fault's odds are raised for its confidence. The flows
	// through a part share hosts and steps, so they are worth fewer independent measurements.
	tempering = 0.5

	// nearTie is the posterior probability from which another explanation is an alternative.
	nearTie = 0.02
)

// priors holds how likely a part of each kind is to be faulty, relative to a port.
// A pair's is shared out over an end's partners.
var priors = [...]float64{
	Port: 1, WholeHost: 1, Cable: 1, CrossRail: 1,
	Core: 0.3, Uplink: 0.3, Rail: 0.3, Fabric: 0.3,
	Switch: 0.1, Tier: 0.1, Bundle: 0.1, Pair: 0.1,
}

// qualified is the prior of a fault in one direction only, or on only some paths, relative to one of the whole part.
const qualified = 0.3
