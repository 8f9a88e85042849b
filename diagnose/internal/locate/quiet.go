package locate

import (
	"math"
	"slices"
)

// quiet judges a sweep in which flows collided. Its slow cells prove nothing, but a collision only ever
// adds time: a cell that is as fast as on a quiet fabric clears all that it passes, and only retests accuse.
type quiet struct {
	*paths
	normal, bar [classes]float64 // logarithms of the time alone, and of the excess that counts; bar is 0 until retests tell
	brisk       [classes]float64 // logarithm of the time that the sweep's good share of cells stays under
	controlled  [classes]int     // trials that are controls
	tallies     []partTally      // by part
	trials      []trial
	repeats     []*trial // slow once, through an uplink that may be slow in part
	leads       [][]part // each a suspect or what may become one, and then its rivals
}

// partTally is what is known of a part.
type partTally struct {
	cells, good int32  // of the sweep
	digest      uint32 // of those cells: equal for parts that none tells apart
	tried       int32  // pairs that were retested, and that no suspect explains
	slow, fine  int32  // of those
}

// wasFast allows for the odd cell that noise makes fast.
func (t *partTally) wasFast() bool { return t.good >= max(2, t.cells/200) }

func (t *partTally) cleared() bool { return t.wasFast() || 5*t.fine > t.slow }

// trial is the fastest retest of a pair of ends.
type trial struct {
	retest
	retests    int
	parts      []part
	slow, fine bool
	explained  bool
}

// stalled says whether the pair's only retest may owe its time to one long sample.
func (t *trial) stalled() bool { return t.spiky && t.retests == 1 }

func (f *field) newQuiet() *quiet {
	q := &quiet{paths: f.newPaths()}
	q.tallies = make([]partTally, 3*q.things)
	q.gatherTrials()
	q.fitQuiet()
	for e := range f.live {
		good := q.excess(e) < 0.6*f.least
		for _, at := range q.of(e) {
			t := &q.tallies[at]
			if t.cells, t.digest = t.cells+1, t.digest+uint32(pairHash(e.from, e.to)); good {
				t.good++
			}
		}
	}
	for i := range q.trials {
		t := &q.trials[i]
		if bar := q.bar[t.class]; bar > 0 {
			t.slow, t.fine = q.excess(&t.edge) > bar && !t.stalled(), q.excess(&t.edge) < 0.6*bar
		}
		q.tally(t, 1)
	}
	return q
}

func (q *quiet) excess(e *edge) float64 { return float64(e.x) - q.normal[e.class] }

// pairOf is the same for cells that take the same path.
func (q *quiet) pairOf(e *edge) [2]int32 {
	a, b := q.endOf[e.from], q.endOf[e.to]
	if q.oneWay {
		return [2]int32{a, b}
	}
	return [2]int32{min(a, b), max(a, b)}
}

func (q *quiet) gatherTrials() {
	index := map[[2]int32]int{}
	for _, t := range q.retests() {
		i, known := index[q.pairOf(&t.edge)]
		if !known {
			i, index[q.pairOf(&t.edge)] = len(q.trials), len(q.trials)
			q.trials = append(q.trials, trial{retest: t, parts: slices.Clone(q.of(&t.edge))})
		}
		if q.trials[i].retests++; t.x < q.trials[i].x {
			q.trials[i].retest = t
		}
	}
}

func (q *quiet) tally(t *trial, n int32) {
	for _, at := range t.parts {
		tally := &q.tallies[at]
		if tally.tried += n; t.slow {
			tally.slow += n
		} else if t.fine {
			tally.fine += n
		}
	}
}

// isControl says whether a cell's time in the sweep is among the best of its class, which a fault's seldom are.
func (q *quiet) isControl(x float64, class uint8) bool { return x <= q.brisk[class]+0.3*q.least }

// fitQuiet takes each class's time from its controls. Until it has some, the ends' best cells stand in.
func (q *quiet) fitQuiet() {
	best := slices.Repeat([]float32{math.MaxFloat32}, len(q.Ends))
	var swept [classes][]float32
	for e := range q.live {
		best[q.endOf[e.from]], swept[e.class] = min(best[q.endOf[e.from]], e.x), append(swept[e.class], e.x)
	}
	for class, times := range swept {
		q.brisk[class] = quantile(times, q.goodShare())
	}
	fastest := quantile(best, 0.25)
	var controls [classes][]float32
	for i := range q.trials {
		if t := &q.trials[i]; q.isControl(t.first+q.norms[t.class].base, t.class) {
			controls[t.class] = append(controls[t.class], t.x)
		}
	}
	nearer, noise := math.Inf(1), q.noise()
	for class, times := range controls {
		q.controlled[class] = len(times)
		if q.normal[class] = fastest; len(times) >= retestsPerSuspect {
			centre, sigma, _ := mode(times, quantile(times, q.goodShare()), noise, q.least)
			q.normal[class], q.bar[class] = min(centre, nearer+math.Log(tierFactor)), max(q.least, 3*sigma)
			nearer = q.normal[class]
		}
	}
}

// noise is the scatter of the sweep without its collisions, which a few controls could understate.
// Collisions slow both cells of a ping-pong alike; one way, they spare only a leaf whose hosts have one rank each.
func (q *quiet) noise() float64 {
	switch {
	case !q.oneWay:
		return asymmetry(q.edges)
	case len(q.Layout.Groups) < 2 || len(q.Ends) < len(q.endOf):
		return 0
	}
	return asymmetry(slices.DeleteFunc(slices.Clone(q.edges), func(e edge) bool { return e.class != sameLeaf }))
}

// endWasFast says whether an end has shown in the sweep that it can be.
func (q *quiet) endWasFast(end int32, side Side) bool {
	return q.tallies[3*(q.ends+int(end))+int(side)].wasFast()
}

func (q *quiet) switchIsCleared(group int) bool { return q.tallies[3*(q.tops+group)].cleared() }
