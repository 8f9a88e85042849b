// Package alike says which sweeps and runs may be compared with each other.
package alike

import (
	"cmp"
	"slices"
	"strings"

	"linktest/internal/base/units"
	"linktest/results"
)

// Test is all that sets a sweep's times apart from those of another on the same hardware. Its Network depends on which
// hosts took part, so ask [Same] about the sweeps of two runs.
type Test struct {
	Mode    string
	Kernel  results.Kernel
	Bytes   int64
	Network string // the interfaces or adapters, as in "eth2+fab0"; empty on a rail, or if none is recorded
	rail    string
	hosts   int
	choices string
}

// TestOf returns the test that a sweep is.
func TestOf(s *results.Sweep) Test {
	t := withoutNetwork(s)
	t.Network = strings.Join(deviceNames(s), "+")
	return t
}

func withoutNetwork(s *results.Sweep) Test {
	return Test{Mode: s.Mode, Kernel: s.Kernel, Bytes: s.MessageBytes, rail: s.Rail, hosts: s.Hosts,
		choices: strings.Join(s.Choices(), ", ")}
}

// Same reports whether two sweeps are the same test: one transport, network, pattern, kernel, size and number of
// streams. They may have different hosts. A sweep that records no devices may have used any network.
func Same(a, b *results.Sweep) bool {
	return withoutNetwork(a) == withoutNetwork(b) && sameNetwork(a, b)
}

// Find returns the sweep of a run that is the same test as another run's, or -1.
func Find(run *results.Run, like *results.Sweep) int {
	return slices.IndexFunc(run.Sweeps, func(s results.Sweep) bool { return Same(&s, like) })
}

// Compare reports whether two runs have a test in common.
func Compare(a, b *results.Run) bool {
	return slices.ContainsFunc(a.Sweeps, func(s results.Sweep) bool { return Find(b, &s) >= 0 })
}

// Variant words what the test has besides its mode, network, kernel and size, if anything.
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

// WithNetwork names the test and its network, as in "tcp over fab0, semidirectional, 1 MiB".
func (t Test) WithNetwork() string {
	if t.Network != "" {
		t.Mode += " over " + t.Network
	}
	return t.String()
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
