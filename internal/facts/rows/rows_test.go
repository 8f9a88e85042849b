package rows

import (
	"errors"
	"slices"
	"testing"

	"linktest/results"
)

func backwards(count int) []int32 {
	ranks := make([]int32, count)
	for i := range ranks {
		ranks[i] = int32(count - 1 - i)
	}
	return ranks
}

func TestRowsAreVisitedInOrder(t *testing.T) {
	for _, count := range []int{0, 1, 128, 129, 5000} {
		ranks := backwards(count)
		var visited []int32
		err := Each(&results.Sweep{}, ranks, func(row *int32, from int32) error {
			*row = from
			return nil
		}, func(row *int32) { visited = append(visited, *row) })
		if err != nil || !slices.Equal(visited, ranks) {
			t.Errorf("%d ranks: %d were visited, error %v", count, len(visited), err)
		}
	}
}

func TestAnErrorEndsTheVisits(t *testing.T) {
	const bad = 3000
	damaged := errors.New("damaged")
	err := Each(&results.Sweep{}, backwards(5000), func(row *int32, from int32) error {
		*row = from
		if from == bad {
			return damaged
		}
		return nil
	}, func(row *int32) {
		if *row <= bad {
			t.Errorf("row %d was visited", *row)
		}
	})
	if !errors.Is(err, damaged) {
		t.Errorf("got %v", err)
	}
}
