package coordinator

import (
	"net/netip"
	"slices"
	"time"

	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/place"
	"linktest/results"
)

// hostKey tells hosts apart even if they have the same name.
type hostKey struct {
	name, machine string
	address       netip.Addr
}

func (su *starter) hostKey(rank int32) hostKey {
	j := su.registry.joined[rank]
	return hostKey{j.Host, j.Machine, j.remote}
}

func (su *starter) surveyLimit() time.Duration { return su.profile.StartTimeout + time.Minute }

// Inventory describes the hosts and measures nothing. It also names those that did not answer.
func (c *Coordinator) Inventory() (hosts []results.Host, silent []string) {
	described := c.starter.describeHosts()
	for rank, r := range c.roster.ranks {
		if c.starter.registry.joined[rank] == nil || described[c.starter.hostKey(int32(rank))] == nil {
			silent = append(silent, r.Host)
		}
	}
	return c.run.Hosts, silent
}

// describeHosts asks one rank on each host, and puts the answers into the run.
func (su *starter) describeHosts() map[hostKey]*results.Host {
	// A second rank stands in for one that died. A host on which two hang is not asked again.
	const attempts = 2
	described := map[hostKey]*results.Host{}
	folder := protocol.Folder{}
	for range attempts {
		asked := map[hostKey]bool{}
		var parts []control.Part
		for _, part := range su.roster.everyone(func(int32) any { return nil }) {
			if key := su.hostKey(part.Rank); described[key] == nil && !asked[key] {
				asked[key] = true
				parts = append(parts, part)
			}
		}
		if len(parts) == 0 || !su.clock.going() {
			break
		}
		describe := protocol.Order{Describe: true}
		order(su.dispatcher, describe, parts, su.surveyLimit(), func(rank int32, d protocol.Description) reaction {
			key := su.hostKey(rank)
			host, err := folder.Unpack(key.name, d)
			if err != nil {
				su.incidents.explain("%s: %v", su.roster.name(rank), err)
				return carryOn
			}
			described[key] = &host
			return carryOn
		})
	}
	listed := map[string]bool{}
	for rank, j := range su.registry.joined {
		if j == nil || listed[j.Host] {
			continue
		}
		if host := described[su.hostKey(int32(rank))]; host != nil {
			listed[j.Host] = true
			su.run.Hosts = append(su.run.Hosts, *host)
		}
	}
	return described
}

// survey returns the ranks that answered, and their numbers.
func (su *starter) survey() (numbers []int32, ranks []place.Rank) {
	described := su.describeHosts()
	survey := protocol.Survey{Modes: place.Surveyed(su.profile.Modes), Options: Options(su.profile)}
	inventories := make([]*protocol.Inventory, len(su.roster.addresses))
	// Most ranks have one of a few CPU masks, and the adapters of the other ranks on their host.
	masks, modes := map[string][]protocol.CPU{}, map[string][]protocol.Mode{}
	order(su.dispatcher, protocol.Order{Survey: &survey}, su.roster.everyone(func(int32) any { return nil }), su.surveyLimit(),
		func(rank int32, inventory protocol.Inventory) reaction {
			inventory.CPUs, inventory.Modes = share(masks, inventory.CPUs), share(modes, inventory.Modes)
			inventories[rank] = &inventory
			return carryOn
		})
	for rank, inventory := range inventories {
		if inventory == nil || su.roster.addresses[rank] == "" {
			continue
		}
		j := su.registry.joined[rank]
		host := described[su.hostKey(int32(rank))]
		if host == nil {
			host = &results.Host{Name: j.Host, Hardware: &results.Hardware{}}
		}
		numbers = append(numbers, int32(rank))
		ranks = append(ranks, place.Rank{Host: j.Host, Machine: j.Machine, Management: j.remote, Inventory: *inventory,
			Described: host})
	}
	return numbers, ranks
}

// share returns an equal list that was seen before, if there is one.
func share[T any](seen map[string][]T, list []T) []T {
	key := string(control.Encode(list))
	if _, known := seen[key]; !known {
		seen[key] = slices.Clip(list)
	}
	return seen[key]
}
