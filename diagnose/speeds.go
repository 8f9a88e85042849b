package diagnose

import (
	"math"

	"linktest/diagnose/internal/fabric"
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

func (c *checker) speeds() (all []Speeds) {
	for _, s := range c.studied {
		if !s.onNetwork {
			continue
		}
		speeds := Speeds{Sweep: s.index, Good: s.good.Time, Apart: s.good.Distance > 0 &&
			s.good.Distance <= fabric.Farthest}
		for e, endStats := range s.endStats {
			port := PortSpeed{Host: c.Hosts[s.ends[e].Host].Name, Adapter: s.ends[e].Device.Name, Mean: endStats.Mean,
				Steady: endStats.Time / endStats.Base * s.good.Time}
			if endStats.Hidden {
				port.Steady = math.NaN()
			}
			if !math.IsNaN(endStats.Time) {
				speeds.Ports = append(speeds.Ports, port)
			}
		}
		all = append(all, speeds)
	}
	return all
}
