package plan

import "slices"

// Pack sorts pairs into few steps. In a step, each rank is in one pair at most.
func (p *Plan) Pack(pairs []Pair) [][]Pair {
	return p.pack(pairs, func(rank int32) int32 { return rank })
}

// pack lets no two pairs of a step have ranks in one group. A pair that is listed twice is taken once.
func (p *Plan) pack(pairs []Pair, groupOf func(rank int32) int32) (steps [][]Pair) {
	var busy []map[int32]bool // by step and group
	seen := map[Pair]bool{}
	for _, pair := range pairs {
		if seen[pair] {
			continue
		}
		seen[pair] = true
		a, b := groupOf(pair.A), groupOf(pair.B)
		step := slices.IndexFunc(busy, func(groups map[int32]bool) bool { return !groups[a] && !groups[b] })
		if step < 0 || p.Settings.Serial {
			step = len(steps)
			steps, busy = append(steps, nil), append(busy, map[int32]bool{})
		}
		steps[step] = append(steps[step], pair)
		busy[step][a], busy[step][b] = true, true
	}
	return steps
}
