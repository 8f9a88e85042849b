package place

import (
	"errors"
	"fmt"
	"slices"

	"linktest/cgo"
	"linktest/internal/units"
	"linktest/launcher/internal/profile"
)

// Lane is one transport, or under --rails one adapter of it. Every rank has one endpoint in it.
type Lane struct {
	cgo.Transport
	Rail     string
	Devices  []*cgo.Device // by rank; nil where Problems says why
	Problems []string
}

// Surveyed returns the modes that the ranks must be asked about.
func Surveyed(modes []string) []string {
	if !slices.Contains(modes, profile.Auto) {
		return modes
	}
	var names []string
	for _, t := range cgo.Transports() {
		if t.Devices != nil || t.Name == "tcp" || slices.Contains(modes, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// Lanes turns the modes into lanes and gives each rank its adapter in each. The
// ranks' inventories answer Surveyed(modes).
func Lanes(ranks []Rank, networks []Network, modes []string, rails bool) ([]Lane, error) {
	surveyed := Surveyed(modes)
	local, _ := LocalRanks(ranks)
	var lanes []Lane
	for _, mode := range modes {
		if mode == profile.Auto {
			if mode = best(ranks, surveyed); slices.Contains(modes, mode) {
				continue
			}
		}
		transport, _ := cgo.Find(mode)
		index := slices.Index(surveyed, mode)
		names := []string{""}
		if rails && transport.Devices != nil && !transport.OneHost {
			names = railNames(ranks, index)
		}
		for _, rail := range names {
			lane := Lane{Transport: transport, Rail: rail, Devices: make([]*cgo.Device, len(ranks)), Problems: make([]string, len(ranks))}
			for i, r := range ranks {
				lane.Devices[i], lane.Problems[i] = lane.pick(r.Modes[index].Problem, r.Modes[index].Devices, networks[i], local[i])
			}
			lanes = append(lanes, lane)
		}
	}
	if rails && !slices.ContainsFunc(lanes, func(l Lane) bool { return l.Transport.Devices != nil && !l.OneHost }) {
		return nil, errors.New("--rails needs a mode with adapters to choose from, such as ibverbs; for tcp, run once for each --interface")
	}
	return lanes, nil
}

func (l *Lane) pick(problem string, devices []cgo.Device, network Network, localRank int) (*cgo.Device, string) {
	switch {
	case problem != "":
		return nil, problem
	case l.Name == "tcp" && network.Problem != "":
		return nil, network.Problem
	case l.Name == "tcp":
		return &cgo.Device{Name: network.Name, Address: network.Prefix.Addr().String(), Rate: network.Rate, NUMA: network.NUMA}, ""
	case l.Rail != "":
		if i := slices.IndexFunc(devices, func(d cgo.Device) bool { return d.Name == l.Rail }); i >= 0 {
			return &devices[i], ""
		}
		return nil, fmt.Sprintf("its adapter %s is missing or not active", l.Rail)
	case len(devices) > 0:
		return &devices[localRank%len(devices)], ""
	}
	return &cgo.Device{NUMA: -1}, ""
}

// best returns the first surveyed mode for which every rank has a fabric adapter.
func best(ranks []Rank, surveyed []string) string {
	for index, mode := range surveyed {
		if len(Lacking(ranks, index)) == 0 {
			return mode
		}
	}
	return "tcp"
}

// Lacking returns the hosts of the ranks that have no fabric adapter for a surveyed mode.
func Lacking(ranks []Rank, mode int) (hosts []string) {
	for _, r := range ranks {
		if m := r.Modes[mode]; m.Problem != "" || !slices.ContainsFunc(m.Devices, func(d cgo.Device) bool { return d.Fabric }) {
			hosts = append(hosts, r.Host)
		}
	}
	return hosts
}

// railNames returns the adapters that at least half of the ranks have.
func railNames(ranks []Rank, mode int) []string {
	count := map[string]int{}
	var names []string
	for _, r := range ranks {
		for _, d := range r.Modes[mode].Devices {
			if count[d.Name]++; count[d.Name] == (len(ranks)+1)/2 {
				names = append(names, d.Name)
			}
		}
	}
	if len(names) == 0 {
		return []string{""}
	}
	slices.Sort(names)
	return names
}

// workerBytes is what a worker needs besides its buffers.
const workerBytes = 8 << 20

// CheckMemory refuses buffers of so many bytes a rank if some machine cannot hold them.
func CheckMemory(ranks []Rank, bytes int64) error {
	count := map[string]int64{}
	for _, r := range ranks {
		count[r.Machine]++
	}
	for _, r := range ranks {
		if n := count[r.Machine]; bytes+workerBytes > r.Memory/n {
			return fmt.Errorf("the run does not fit in the memory of %s: %d ranks need %s each, and %s are available; lower the message size, the buffer count or the ranks per node",
				r.Host, n, units.Size(bytes+workerBytes), units.Size(r.Memory))
		}
	}
	return nil
}
