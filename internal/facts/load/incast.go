package load

import (
	"maps"
	"math"
	"slices"
	"strings"

	"linktest/results"
)

// Incast is one step in which a rank received from many.
type Incast struct {
	Step     int
	Receiver int
	Flows    []Flow // by sender
	Failed   int
	Total    float64
	PortRate float64
	Fairness float64 // Jain's index of the flows that ran: 1 if all had the same rate, 1/n if one had it all
	Resent   float64 // the share of all packets
	Rises    []results.Rise
}

// Incasts reads a sweep of the pattern Incast.
func Incasts(run *results.Run, sweep int) ([]Incast, error) {
	s := &run.Sweeps[sweep]
	rises := map[int][]results.Rise{}
	for _, rise := range s.Rises {
		if rise.Rank >= 0 && rise.Rank < len(run.Ranks) {
			rises[rise.Step] = append(rises[rise.Step], rise)
		}
	}
	all, err := steps(run, sweep)
	var incasts []Incast
	for _, flows := range all {
		in := Incast{Step: int(flows[0].Step), Receiver: int(flows[0].To), Flows: flows}
		in.PortRate, in.Rises = PortRate(s, in.Receiver), rises[in.Step]
		in.sum()
		incasts = append(incasts, in)
	}
	return incasts, err
}

func (in *Incast) sum() {
	var squares, resent float64
	for i := range in.Flows {
		f := &in.Flows[i]
		if !f.OK() {
			in.Failed++
		}
		in.Total += f.Rate
		squares += f.Rate * f.Rate
		resent += f.Rate * float64(f.Resent)
	}
	if in.Failed == len(in.Flows) {
		in.Total = math.NaN()
	}
	in.Fairness = in.Total * in.Total / float64(len(in.Flows)-in.Failed) / squares
	in.Resent = resent / in.Total
}

// Counters adds up what rose on all hosts, by the counter's name without its port.
func Counters(incasts ...Incast) map[string]uint64 {
	sums := map[string]uint64{}
	for i := range incasts {
		for _, rise := range incasts[i].Rises {
			sums[rise.Counter[strings.LastIndex(rise.Counter, "/")+1:]] += rise.Count
		}
	}
	return sums
}

// Distance counts the switches between two ranks. It is results.Unknown where the topology does not say.
type Distance func(from, to int) int

// SlurmDistance goes by Slurm's tree, as the run recorded it.
func SlurmDistance(run *results.Run) Distance {
	switches := func(rank int) []string {
		path := strings.Split(run.Ranks[rank].Place, ".")
		return path[:len(path)-1]
	}
	return func(from, to int) int {
		a, b := switches(from), switches(to)
		if len(a) == 0 || len(b) == 0 {
			return results.Unknown
		}
		shared := 0
		for shared < min(len(a), len(b)) && a[shared] == b[shared] {
			shared++
		}
		return len(a) + len(b) - 2*shared + 1
	}
}

// Share is what the senders at one distance got.
type Share struct {
	Switches int // or results.Unknown
	Flows    int
	OfFair   float64 // their mean rate, where 1 is an equal share of the receiver's total
}

// SharesByDistance returns the shares of all incasts, the nearest first.
func SharesByDistance(incasts []Incast, distance Distance) []Share {
	sums := map[int]Share{}
	for i := range incasts {
		in := &incasts[i]
		fair := in.Total / float64(len(in.Flows)-in.Failed)
		for _, f := range in.Flows {
			if f.OK() && fair > 0 {
				switches := distance(f.From, in.Receiver)
				sums[switches] = Share{switches, sums[switches].Flows + 1, sums[switches].OfFair + f.Rate/fair}
			}
		}
	}
	var shares []Share
	for _, switches := range slices.Sorted(maps.Keys(sums)) {
		share := sums[switches]
		share.OfFair /= float64(share.Flows)
		shares = append(shares, share)
	}
	return shares
}
