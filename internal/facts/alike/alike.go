// Package alike says which sweeps and runs may be compared with each other.
package alike

import (
	"cmp"
	"slices"
	"strings"

	"linktest/internal/base/units"
	"linktest/results"
)

// Test is all that sets a sweep's times apart from those of another on the same hardware. Equal ones compare.
type Test struct {
	Mode    string
	Kernel  results.Kernel
	Bytes   int64
	rail    string
	hosts   int
	choices string
}

// TestOf returns the test that a sweep is.
func TestOf(s *results.Sweep) Test {
	return Test{Mode: s.Mode, Kernel: s.Kernel, Bytes: s.MessageBytes, rail: s.Rail, hosts: s.Hosts,
		choices: strings.Join(s.Choices(), ", ")}
}

// Find returns the sweep of a run that is like another run's, or -1.
func Find(run *results.Run, like *results.Sweep) int {
	wanted := TestOf(like)
	return slices.IndexFunc(run.Sweeps, func(s results.Sweep) bool { return TestOf(&s) == wanted })
}

// Compare reports whether two runs have a test in common.
func Compare(a, b *results.Run) bool {
	return slices.ContainsFunc(a.Sweeps, func(s results.Sweep) bool { return Find(b, &s) >= 0 })
}

// Variant words what the test has besides its mode, kernel and size, if anything.
func (t Test) Variant() string {
	words := []string{t.choices}
	if t.rail != "" {
		words = append(words, "rail "+t.rail)
	}
	if t.hosts > 0 {
		words = append(words, units.Count(t.hosts, "host"))
	}
	return join(words...)
}

// String names the test, as in "tcp, semidirectional, 1 MiB".
func (t Test) String() string {
	return join(t.Mode, string(t.Kernel), units.Size(t.Bytes), t.Variant())
}

// Conditions are the settings of a whole run that change its times. Equal ones compare.
type Conditions struct {
	serial, bisection, gpuMemory bool
	ranksPerHost                 int
}

// ConditionsOf returns those of a run.
func ConditionsOf(run *results.Run) Conditions {
	ranks, most := map[string]int{}, 0
	for i := range run.Ranks {
		name := cmp.Or(run.Ranks[i].Node, run.Ranks[i].Host)
		ranks[name]++
		most = max(most, ranks[name])
	}
	s := &run.Settings
	return Conditions{serial: s.Serial, bisection: s.Bisection, gpuMemory: s.GPUMemory, ranksPerHost: most}
}

// String words how the conditions differ from the defaults, if they do.
func (c Conditions) String() string {
	var words []string
	if c.serial {
		words = append(words, "serial")
	}
	if c.bisection {
		words = append(words, "bisection")
	}
	if c.gpuMemory {
		words = append(words, "GPU memory")
	}
	if c.ranksPerHost > 1 {
		words = append(words, units.Count(c.ranksPerHost, "rank")+" a host")
	}
	return join(words...)
}

func join(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}
