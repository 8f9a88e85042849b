package cover

import (
	"cmp"
	"slices"
)

// crossings is how many different flows are to cross each channel and each end. With
// fewer, one disturbed measurement would leave too little to clear or accuse it.
const crossings = 3

// Flow is a pair of ranks that could be measured.
type Flow struct {
	Ranks    [2]int
	Ends     [2]int32 // their adapters, numbered from 0
	Channels []int32  // that it uses, out and back. Channels 2c and 2c+1 are the directions of cable c
}

// channel is what the steps so far have done for one direction of a cable.
type channel struct {
	crossed int
	twins   []int32 // the channels of other cables that all flows through it also crossed
	step    int     // the last that uses it, counted from 1
}

// end is the same for an adapter.
type end struct {
	partners   int
	neighbours int // of those, on its own switch; they tell the host from the cables above it
	step       int
}

type planner struct {
	channels []channel
	ends     []end
	step     int
}

// candidate is a flow with its gain at the start of a step.
type candidate struct {
	*Flow
	gain int
}

// Steps returns the flows of each step. Those of one step share no end and no channel. It stops
// when no flow is left that would cross something too seldom crossed, or tell two cables apart.
// Among flows that are equally useful, the earlier is taken.
func Steps(flows []Flow) [][]*Flow {
	p := newPlanner(flows)
	left := make([]candidate, len(flows))
	for i := range flows {
		left[i].Flow = &flows[i]
	}
	var steps [][]*Flow
	for {
		left = p.rank(left)
		if len(left) == 0 {
			return steps
		}
		p.step++
		var step []*Flow
		for i, c := range left {
			if p.isFree(c.Flow) {
				p.take(c.Flow)
				step = append(step, c.Flow)
				left[i].Flow = nil
			}
		}
		steps = append(steps, step)
	}
}

func newPlanner(flows []Flow) *planner {
	var channels, ends int32
	for _, f := range flows {
		ends = max(ends, f.Ends[0]+1, f.Ends[1]+1)
		for _, l := range f.Channels {
			channels = max(channels, l+1)
		}
	}
	return &planner{channels: make([]channel, channels), ends: make([]end, ends)}
}

// rank puts the most useful first. A gain never rises, so a flow without one is dropped for good.
func (p *planner) rank(candidates []candidate) []candidate {
	useful := candidates[:0]
	for _, c := range candidates {
		if c.Flow == nil {
			continue
		}
		c.gain = p.gain(c.Flow)
		if c.gain > 0 {
			useful = append(useful, c)
		}
	}
	slices.SortStableFunc(useful, func(a, b candidate) int { return cmp.Compare(b.gain, a.gain) })
	return useful
}

func (p *planner) gain(f *Flow) int {
	gain := 0
	for _, e := range f.Ends {
		gain += max(crossings-p.ends[e].partners, 0)
		if len(f.Channels) == 0 && p.ends[e].neighbours == 0 {
			gain++
		}
	}
	isAvoided := func(twin int32) bool { return !slices.Contains(f.Channels, twin) }
	for _, l := range f.Channels {
		gain += max(crossings-p.channels[l].crossed, 0)
		if slices.ContainsFunc(p.channels[l].twins, isAvoided) {
			gain++
		}
	}
	return gain
}

func (p *planner) isFree(f *Flow) bool {
	if p.ends[f.Ends[0]].step == p.step || p.ends[f.Ends[1]].step == p.step {
		return false
	}
	return !slices.ContainsFunc(f.Channels, func(l int32) bool { return p.channels[l].step == p.step })
}

func (p *planner) take(f *Flow) {
	for _, e := range f.Ends {
		end := &p.ends[e]
		end.step = p.step
		end.partners++
		if len(f.Channels) == 0 {
			end.neighbours++
		}
	}
	for _, l := range f.Channels {
		channel := &p.channels[l]
		if channel.crossed == 0 {
			channel.twins = slices.Clone(f.Channels)
		}
		channel.twins = slices.DeleteFunc(channel.twins, func(twin int32) bool {
			return twin/2 == l/2 || !slices.Contains(f.Channels, twin)
		})
		channel.step = p.step
		channel.crossed++
	}
}
