package profile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/results"
)

// AutoStreams is the number of streams that stands for what fills a fast port over each transport.
const AutoStreams = -1

const (
	maxStreams = 32 // both directions then stay within the links that a transport has to one peer
	maxSenders = 1024
	maxRings   = 10_000

	// tailMessages is the least for which a 99.9th percentile means something.
	tailMessages = 1000
)

func streams(field *int) value {
	number := whole(field, 1, maxStreams)
	return value{kind: "COUNT", set: func(s string) error {
		if strings.EqualFold(strings.TrimSpace(s), Auto) {
			*field = AutoStreams
			return nil
		}
		if err := number.set(s); err != nil {
			return fmt.Errorf("%w, and not %q", err, Auto)
		}
		return nil
	}}
}

func patterns(field *[]results.Pattern) value {
	return list(field, "NAMES", func(s string) (results.Pattern, error) {
		name, err := oneOf(s, "pattern", []string{results.Pairs.String(), string(results.Ring), string(results.Incast)})
		if name == results.Pairs.String() {
			return results.Pairs, err
		}
		return results.Pattern(name), err
	})
}

func loads(field *[]results.Load) value {
	return list(field, "LOADS", func(s string) (results.Load, error) {
		name, err := oneOf(s, "load", []string{string(results.BulkLoad), string(results.IncastLoad)})
		return results.Load(name), err
	})
}

// Has reports whether the run has sweeps of a pattern that --pattern offers.
func (p *Profile) Has(pattern results.Pattern) bool { return slices.Contains(p.Patterns, pattern) }

// settleLoads is the part of settle that concerns patterns, streams and tails.
func (p *Profile) settleLoads() error {
	p.Rails = p.Rails || p.RailsTogether
	p.Tails = p.Tails || p.Limits.MaxTail > 0
	if p.Tails && !p.Given("num-messages") {
		if err := p.Set("num-messages", strconv.Itoa(tailMessages)); err != nil {
			return err
		}
	}
	ofPairs := []struct {
		flag string
		set  bool
	}{
		{"serial-tests", p.Serial}, {"bisection", p.Bisection}, {"all-to-all", p.AllToAll}, {"scaling", p.Scaling},
		{"tails", p.Tails}, {"cover", p.Cover},
	}
	for _, s := range ofPairs {
		if s.set && !p.Has(results.Pairs) {
			return fmt.Errorf("--%s applies to pairs; add them, as in --pattern pairs,%s", s.flag, p.Patterns[0])
		}
	}
	switch {
	case p.Tails && p.Kernel != results.Semidirectional:
		return fmt.Errorf("--tails times single round trips, which --kernel %s does not make", p.Kernel)
	case p.Cover && p.Streams > 1:
		return errors.New("--cover knows the path of one stream only; leave out --streams")
	case p.Streams > 1 && p.Kernel == results.Read:
		return errors.New("--kernel read has one stream; leave out --streams")
	}
	return nil
}
