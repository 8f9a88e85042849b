package fabric

// Sets is a partition of the numbers from 0, in which sets can be joined (union-find).
type Sets struct{ parent []int32 }

// NewSets returns n sets of one number each.
func NewSets(n int) *Sets {
	s := &Sets{}
	for range n {
		s.Add()
	}
	return s
}

// Add makes a set of the next number, and returns that.
func (s *Sets) Add() int32 {
	s.parent = append(s.parent, int32(len(s.parent)))
	return int32(len(s.parent) - 1)
}

// Find returns the number that stands for the set of i.
func (s *Sets) Find(i int32) int32 {
	for s.parent[i] != i {
		s.parent[i] = s.parent[s.parent[i]]
		i = s.parent[i]
	}
	return i
}

// Join makes one set of those of a and b.
func (s *Sets) Join(a, b int32) { s.parent[s.Find(a)] = s.Find(b) }

// Groups returns the sets of two or more, in the order of their lowest numbers.
func (s *Sets) Groups() [][]int32 {
	members := make([][]int32, len(s.parent))
	for i := range int32(len(s.parent)) {
		members[s.Find(i)] = append(members[s.Find(i)], i)
	}
	var groups [][]int32
	for i := range int32(len(s.parent)) {
		if set := members[s.Find(i)]; len(set) > 1 && set[0] == i {
			groups = append(groups, set)
		}
	}
	return groups
}
