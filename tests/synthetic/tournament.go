package synthetic

// Round returns the pairs of one round of a tournament of all ranks.
func Round(number, ranks int) [][2]int {
	var pairs [][2]int
	for a := range ranks {
		if b := partner(a, number, ranks+ranks%2); a < b && b < ranks {
			pairs = append(pairs, [2]int{a, b})
		}
	}
	return pairs
}

// partner returns whom a rank meets in a round of a round-robin tournament of an even number of ranks.
func partner(rank, round, ranks int) int {
	last := ranks - 1
	if rank == last {
		return round * ranks / 2 % last
	}
	other := (round - rank + last) % last
	if other == rank {
		return last
	}
	return other
}
