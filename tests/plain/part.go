package plain

import (
	"slices"
	"strings"

	"linktest/diagnose"
)

// sureEnough is the confidence below which a finding only lists candidates.
const sureEnough = 0.6

// Part is something that a measurement crosses, and that a finding can name.
type Part struct {
	Kind diagnose.Kind
	Name string // its hosts, switches or ports, sorted and joined by commas
}

// NewPart returns the part that has some hosts, switches or ports.
func NewPart(kind diagnose.Kind, names ...string) Part {
	return Part{kind, strings.Join(slices.Sorted(slices.Values(names)), ",")}
}

func (p Part) String() string { return string(p.Kind) + ":" + p.Name }

// Names returns the part's hosts, switches or ports.
func (p Part) Names() []string { return strings.Split(p.Name, ",") }

func unsure(f diagnose.Finding) bool { return f.Confidence != nil && *f.Confidence < sureEnough }

// PartsOf returns the parts that a finding sends somebody to. There may be none, or several hosts.
func PartsOf(f diagnose.Finding) []Part {
	switch {
	case unsure(f):
		return nil
	case f.Kind == diagnose.KindCable && len(f.Ports) > 0:
		return []Part{NewPart(f.Kind, f.Ports...)}
	case f.Kind == diagnose.KindPair && len(f.Hosts) == 2:
		return []Part{NewPart(f.Kind, f.Hosts...)}
	case len(f.Hosts) == 0 && len(f.Switches) > 0:
		return []Part{NewPart(f.Kind, f.Switches...)}
	}
	var parts []Part
	for _, host := range f.Hosts {
		parts = append(parts, NewPart(diagnose.KindHost, host))
	}
	return parts
}

// Accused returns the parts that faults name.
func Accused(findings []diagnose.Finding) []Part {
	var parts []Part
	for _, f := range findings {
		if f.Severity == diagnose.Fault {
			parts = append(parts, PartsOf(f)...)
		}
	}
	return parts
}
