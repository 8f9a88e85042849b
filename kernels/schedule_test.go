package kernels

import (
	"math/rand/v2"
	"testing"
)

// checkWhole shows that each wanted pair meets exactly once, and nobody twice in a step.
func checkWhole(t *testing.T, s Schedule) {
	met := make([]int, s.Ranks*s.Ranks)
	for step := range s.Steps() {
		for rank := range s.Ranks {
			if partner := s.Partner(step, rank); partner >= 0 {
				if partner == rank || s.Partner(step, partner) != rank {
					t.Fatalf("%+v, step %d: %d meets %d, who meets %d", s, step, rank, partner, s.Partner(step, partner))
				}
				met[rank*s.Ranks+partner]++
			}
		}
	}
	for i, times := range met {
		a, b, want := i/s.Ranks, i%s.Ranks, 1
		if a == b || s.Split > 0 && (a < s.Split) == (b < s.Split) {
			want = 0
		}
		if times != want {
			t.Fatalf("%+v: %d meets %d %d times", s, a, b, times)
		}
	}
}

func TestEveryPairMeetsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := 2; n <= 300; n++ {
		s := Schedule{Ranks: n}
		if want := n - 1 + n%2; s.Steps() != want {
			t.Fatalf("%d ranks take %d steps", n, s.Steps())
		}
		checkWhole(t, s)
		checkWhole(t, Schedule{Ranks: n, Split: n / 2})
		checkWhole(t, Schedule{Ranks: n, Split: 1 + random.IntN(n-1)})
	}
}

// Large schedules are checked along whole rows and whole steps, chosen at random.
func TestLargeSchedules(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	sizes := []int{2_000_000, 1_999_999, 1_835_008}
	for range 5 {
		sizes = append(sizes, 301+random.IntN(2_000_000-301))
	}
	for _, n := range sizes {
		for _, s := range []Schedule{{Ranks: n}, {Ranks: n, Split: n / 2}} {
			for _, rank := range []int{n - 1, random.IntN(n)} {
				seen, count, want := make([]bool, n), 0, n-1
				for step := range s.Steps() {
					if partner := s.Partner(step, rank); partner >= 0 {
						if seen[partner] || partner == rank {
							t.Fatalf("%+v: %d meets %d again", s, rank, partner)
						}
						seen[partner] = true
						count++
					}
				}
				if s.Split > rank {
					want = n - s.Split
				} else if s.Split > 0 {
					want = s.Split
				}
				if count != want {
					t.Fatalf("%+v: %d meets %d ranks", s, rank, count)
				}
			}
			step := random.IntN(s.Steps())
			for rank := range n {
				if partner := s.Partner(step, rank); partner >= 0 && s.Partner(step, partner) != rank {
					t.Fatalf("%+v, step %d: %d is not its partner's partner", s, step, rank)
				}
			}
		}
	}
}
