package model

// The parameters of the model.
const (
	// resolution is the least deviation that a sound flow's time is given, as a share of the threshold.
	resolution = 0.25

	// widestSpread is the most that sound paths are taken to differ, as the deviation of the logarithm of their times.
	// It keeps a flow that is 30% slower an outlier, however many others are slow too.
	widestSpread = 0.065

	// neighbourFactor is the factor by which a few hosts may be faster among themselves without setting the norm.
	neighbourFactor = 1.25

	// FarthestFactor is the factor in time from which one host, rank or pair is never just farther away.
	FarthestFactor = 3

	// outlierSigmas is how many deviations a time must be off before noise is no explanation.
	outlierSigmas = 3.5

	// disturbed is the share of measurements that something passing slows, until the retests show it to be more.
	disturbed = 0.02

	// spuriouslyFast is the chance that a measurement through a slow part looks sound.
	spuriouslyFast = 1e-3

	// congested is the share of a part's flows that were slow in the sweep and fast alone,
	// from which on its sweep accuses nobody.
	congested = 0.05

	// faultyRuns is the prior chance that a run has a faulty port at all.
	faultyRuns = 0.05

	// maxHopDelay is the most that one switch and 100 m of fibre add to a message, in seconds.
	maxHopDelay = 1e-6

	// waitFactor bounds the wait for a shared core by so many times the median time on shared cores.
	waitFactor = 8

	// lossThreshold is the share of lost packets that matters.
	lossThreshold = 1e-3

	// confirmations is how many retests, each beside a control, confirm a fault.
	confirmations = 3

	// EnoughSamples is how many samples it takes in all to accuse a part, and how many its retests need to confirm it.
	EnoughSamples = 16

	// tempering is the power to which a fault's odds are raised for its confidence. The flows
	// through a part share hosts and steps, so they are worth fewer independent measurements.
	tempering = 0.5

	// nearTie is the posterior probability from which another explanation is an alternative.
	nearTie = 0.02
)

// priors holds how likely a part of each kind is to be faulty, relative to a port.
var priors = [...]float64{
	Port: 1, WholeHost: 1, Cable: 1, CrossRail: 1,
	Core: 0.3, Uplink: 0.3, Rail: 0.3, Fabric: 0.3,
	Switch: 0.1, Tier: 0.1, Bundle: 0.1,
}

// pairPrior is the prior odds of a fault of one pair. Whatever their number, two slow measurements outweigh it.
const pairPrior = 3 * disturbed * disturbed

// qualified is the prior of a fault in one direction, on some paths or since some time, relative to a plain one.
const qualified = 0.3
