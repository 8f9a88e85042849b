// Package hosts groups the ranks of a run by the host that they are on, and finds the same host in another run.
package hosts

import (
	"cmp"
	"strconv"

	"linktest/results"
)

// Set is the hosts of some ranks, in order of their first rank.
type Set struct {
	Names []string
	Ranks [][]int // by host
	Of    []int32 // by rank: its host
}

// Group takes the ranks that have one name for a host.
func Group(names []string) Set {
	s := Set{Of: make([]int32, len(names))}
	index := map[string]int32{}
	for rank, name := range names {
		host, known := index[name]
		if !known {
			host = int32(len(s.Names))
			index[name] = host
			s.Names, s.Ranks = append(s.Names, name), append(s.Ranks, nil)
		}
		s.Of[rank], s.Ranks[host] = host, append(s.Ranks[host], rank)
	}
	return s
}

// Names returns the name by which a result calls each rank's host. A rank without one is a host by
// itself. Where several Slurm nodes have one host name, all but the first go by Slurm's name.
func Names(ranks []results.Rank) []string {
	names := make([]string, len(ranks))
	firstNode := map[string]string{} // by host name
	for i := range ranks {
		node := ranks[i].Node
		name := cmp.Or(ranks[i].Host, node)
		if node != "" && firstNode[name] == "" {
			firstNode[name] = node
		}
		switch {
		case name == "":
			name = "rank" + strconv.Itoa(i)
		case node != "" && node != firstNode[name]:
			name = node
		}
		names[i] = name
	}
	return names
}
