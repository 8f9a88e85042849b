package main

import "fmt"

// ratio counts good outcomes among all.
type ratio struct{ good, all int }

func (r *ratio) add(good bool) {
	r.all++
	if good {
		r.good++
	}
}

func (r *ratio) merge(other ratio) {
	r.good += other.good
	r.all += other.all
}

func (r ratio) bad() int       { return r.all - r.good }
func (r ratio) share() float64 { return float64(r.good) / float64(r.all) }

func (r ratio) String() string {
	if r.all == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d", r.good, r.all)
}

// confidenceBins are the lower ends of the ranges in which stated confidences are compared with the truth.
var confidenceBins = [...]float64{0, 0.5, 0.7, 0.85, 0.95, 0.99}

// tally sums up trials.
type tally struct {
	// Of runs.
	right         ratio // with no mistake of any sort
	inconclusive  ratio
	fair          ratio // that name no sound part
	unconfirmed   ratio // healthy ones that confirm no fault
	calledHealthy ratio // healthy ones with a topology and retests
	retests       int

	// Of faults.
	exact   ratio // that the data can tell apart
	held    ratio // that it cannot
	unasked ratio // too small or too well hidden to be asked for
	noticed ratio // of twice the threshold, crossed alone: the run was not called healthy

	// Of findings, by confidence.
	correct [len(confidenceBins)]ratio
	stated  [len(confidenceBins)]float64 // summed
}

func (t *tally) addConfidence(confidence float64, right bool) {
	bin := len(confidenceBins) - 1
	for bin > 0 && confidence < confidenceBins[bin] {
		bin--
	}
	t.correct[bin].add(right)
	t.stated[bin] += confidence
}

func (t *tally) merge(other *tally) {
	t.right.merge(other.right)
	t.inconclusive.merge(other.inconclusive)
	t.fair.merge(other.fair)
	t.unconfirmed.merge(other.unconfirmed)
	t.calledHealthy.merge(other.calledHealthy)
	t.retests += other.retests
	t.exact.merge(other.exact)
	t.held.merge(other.held)
	t.unasked.merge(other.unasked)
	t.noticed.merge(other.noticed)
	for bin := range confidenceBins {
		t.correct[bin].merge(other.correct[bin])
		t.stated[bin] += other.stated[bin]
	}
}
