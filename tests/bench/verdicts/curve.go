package main

import "fmt"

// curveSizes are the slowdowns at which detection is measured.
var curveSizes = []float64{1.05, 1.1, 1.15, 1.2, 1.25, 1.3, 1.5, 2, 4}

const (
	fineThreshold = 0.05
	fineSize      = 1.1 // must be found at fineThreshold
)

// curve is one row of the table of detection against size.
type curve struct {
	part      string
	threshold float64
}

var curves = []curve{
	{"host", defaultThreshold}, {"cable", defaultThreshold}, {"host", fineThreshold}, {"cable", fineThreshold},
}

func (c curve) String() string { return fmt.Sprintf("%s, threshold %.0f%%", c.part, 100*c.threshold) }

// at returns the scenario of one point. A site that asks for 5% has hosts that differ by less.
func (c curve) at(size float64) scenario {
	limit := func(s *setting) {
		s.threshold = c.threshold
		if c.threshold == fineThreshold {
			s.spread = 0.01
		}
	}
	name := fmt.Sprintf("curve, %s, size %.2f", c, size)
	if c.part == "host" {
		return faulty(name, func(m *machine) { m.slowHostBy(m.anyHost(), size) }, bandwidth, atMost(64), limit)
	}
	return faulty(name, func(m *machine) { m.slowCableBy(size) }, tree, routes, atLeast(16), atMost(64), limit)
}

// tryDetection counts a run as right if its fault is reported, whatever its size.
func tryDetection(s scenario, seed uint64) (*trial, error) {
	t, err := try(s, seed)
	if err != nil {
		return nil, err
	}
	f := t.faults[0]
	found := t.named(f) || !t.distinct(f) && t.held(f)
	t.tally.right, t.mistakes = ratio{}, nil
	t.expect(&t.tally.right, found, "not found: "+t.describeFault(f))
	return t, nil
}
