package alike

import (
	"slices"

	"linktest/results"
)

// deviceNames returns the names that the hosts have for a sweep's network, sorted. A rail is its own name.
func deviceNames(s *results.Sweep) (names []string) {
	if s.Rail != "" {
		return nil
	}
	for i := range s.Devices {
		if name := s.Devices[i].Name; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// sameNetwork goes by the devices' names where those settle it, so that a network stays the same when its hosts get
// new addresses. Where hosts name it differently, it looks for a device that both sweeps used.
func sameNetwork(a, b *results.Sweep) bool {
	namesA, namesB := deviceNames(a), deviceNames(b)
	if len(namesA) == 0 || len(namesB) == 0 {
		return true
	}
	// In mode tcp a host uses one interface. If the hosts' names for it differ, one's eth0 may be another's eth1.
	ambiguous := a.Mode == "tcp" && len(namesA) > 1
	if slices.Equal(namesA, namesB) && !ambiguous {
		return true
	}
	// Ranks that crowd onto one of a host's adapters are not the test that gave each its own.
	usersB := usersOf(b)
	for d, users := range usersOf(a) {
		if usersB[d] == users || usersB[d] > 0 && a.Mode == "tcp" {
			return true
		}
	}
	return false
}

type device struct{ name, address string }

// usersOf counts the ranks of each device. One without an address cannot be told from its namesakes, and counts as one.
func usersOf(s *results.Sweep) map[device]int {
	users := map[device]int{}
	for i := range s.Devices {
		d := device{s.Devices[i].Name, s.Devices[i].Address}
		if d.name != "" && (d.address != "" || users[d] == 0) {
			users[d]++
		}
	}
	return users
}
