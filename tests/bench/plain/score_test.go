package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestSliceOfTheScore(t *testing.T) {
	var out strings.Builder
	s := scorer{out: &out, seed: 1, runs: 12, only: *regexp.MustCompile(""), misses: true}
	if err := s.score(); err != nil {
		t.Errorf("%v\n%s", err, &out)
	}
}
