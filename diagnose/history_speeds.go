package diagnose

import (
	"math"

	"linktest/diagnose/internal/fabric"
	"linktest/diagnose/internal/model"
)

// Speeds are the times that a sweep shows between hosts, in seconds for a message.
type Speeds struct {
	Sweep int
	Apart bool    // the topology has no two of its hosts on one leaf
	Good  float64 // between the nearest sound hosts
	Ports []PortSpeed
}

// PortSpeed is the time of one of a host's ports with its best partners.
type PortSpeed struct {
	Host, Adapter string
	Mean          float64

	// Steady compares between runs: it is without the wait for a core, and as if its partners were the nearest.
	// It is NaN if other faults slow all the port's connections.
	Steady float64
}

func (s *sweepChecker) noteSpeeds() {
	study := s.a.Between
	nearest := study.Nearest()
	if !model.OnNetwork(s.sweep) || math.IsInf(nearest.Time, 1) {
		return
	}
	speeds := Speeds{Sweep: s.a.Sweep, Good: nearest.Time,
		Apart: nearest.Distance > 0 && nearest.Distance <= fabric.Farthest}
	for e, standing := range study.Standing {
		if math.IsNaN(standing.Time) {
			continue
		}
		end := &s.a.Ends[e]
		port := PortSpeed{Host: s.Hosts[end.Host].Name, Adapter: end.Device.Name, Mean: standing.Mean,
			Steady: standing.Time / standing.Base * nearest.Time}
		if standing.Hidden {
			port.Steady = math.NaN()
		}
		speeds.Ports = append(speeds.Ports, port)
	}
	s.result.Speeds = append(s.result.Speeds, speeds)
}
