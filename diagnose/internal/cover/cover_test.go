package cover

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// leafSpine returns all pairs of a fabric in which each way takes a random spine.
func leafSpine(random *rand.Rand, leaves, spines, perLeaf int32) []Flow {
	var flows []Flow
	for a := range leaves * perLeaf {
		for b := range a {
			f := Flow{Ranks: [2]int{int(a), int(b)}, Ends: [2]int32{a, b}}
			for _, way := range [][2]int32{{a / perLeaf, b / perLeaf}, {b / perLeaf, a / perLeaf}} {
				if way[0] != way[1] {
					spine := random.Int32N(spines)
					f.Channels = append(f.Channels, 2*(way[0]*spines+spine), 2*(way[1]*spines+spine)+1)
				}
			}
			flows = append(flows, f)
		}
	}
	return flows
}

// shown returns for each channel how many flows cross it, and the channels of other cables that all of those cross.
func shown(flows []*Flow) (crossed map[int32]int, twins map[int32][]int32) {
	crossed, twins = map[int32]int{}, map[int32][]int32{}
	for _, f := range flows {
		for _, l := range f.Channels {
			if crossed[l] == 0 {
				twins[l] = slices.Sorted(slices.Values(f.Channels))
			}
			crossed[l]++
			twins[l] = slices.DeleteFunc(twins[l], func(o int32) bool {
				return o/2 == l/2 || !slices.Contains(f.Channels, o)
			})
		}
	}
	return crossed, twins
}

func TestStepsShowAsMuchAsAllPairsWithoutColliding(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		leaves, spines, perLeaf := 2+random.Int32N(8), 1+random.Int32N(6), 2+random.Int32N(6)
		flows := leafSpine(random, leaves, spines, perLeaf)
		steps := Steps(flows)
		partners := map[int32]int{}
		for _, step := range steps {
			used := map[int32]bool{}
			for _, f := range step {
				partners[f.Ends[0]]++
				partners[f.Ends[1]]++
				for _, thing := range append([]int32{^f.Ends[0], ^f.Ends[1]}, f.Channels...) {
					if used[thing] {
						t.Fatalf("seed %d: two flows of a step use %d", seed, thing)
					}
					used[thing] = true
				}
			}
		}
		for e := range leaves * perLeaf {
			if partners[e] < crossings {
				t.Errorf("seed %d: end %d has %d partners", seed, e, partners[e])
			}
		}
		var all []*Flow
		for i := range flows {
			all = append(all, &flows[i])
		}
		possible, inseparable := shown(all)
		crossed, twins := shown(slices.Concat(steps...))
		for l := range possible {
			if crossed[l] < min(possible[l], crossings) || !slices.Equal(twins[l], inseparable[l]) {
				t.Errorf("seed %d: channel %d has %d flows and the twins %v; all pairs give %d and %v",
					seed, l, crossed[l], twins[l], possible[l], inseparable[l])
			}
		}
	}
}
