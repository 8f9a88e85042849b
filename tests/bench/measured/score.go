package main

import (
	"fmt"
	"io"
)

// The least percentages of right verdicts.
const (
	always       = 100
	leastHealthy = 90
	leastNamed   = 95
)

// tally counts the verdicts on one question.
type tally struct {
	tried  int
	misses []string
}

func (t *tally) add(right bool, what string, v verdict) {
	t.tried++
	if !right {
		t.misses = append(t.misses, fmt.Sprintf("%s: %s, accused %v: %s", what, v.Verdict, v.accused(), v.Reason))
	}
}

func (t *tally) right() int { return t.tried - len(t.misses) }

func (t *tally) reaches(percent int) bool { return 100*t.right() >= percent*t.tried }

type score struct{ spared, healthy, culprits, slowed tally }

func (s *score) passes() bool {
	return s.spared.reaches(always) && s.healthy.reaches(leastHealthy) &&
		s.culprits.reaches(always) && s.slowed.reaches(leastNamed)
}

func (s *score) write(w io.Writer, misses bool) {
	line := func(title string, count int, t *tally, least int, bound string) {
		outcome := "ok"
		if !t.reaches(least) {
			outcome = "MISSED"
		}
		fmt.Fprintf(w, "%-42s %4d of %-4d must be %-13s %s\n", title, count, t.tried, bound, outcome)
		if misses {
			for _, miss := range t.misses {
				fmt.Fprintln(w, "   ", miss)
			}
		}
	}
	atLeast := func(percent int) string { return fmt.Sprintf("%d%% or more", percent) }
	line("Sound sets with a host accused", len(s.spared.misses), &s.spared, always, "none")
	line("Sound sets healthy", s.healthy.right(), &s.healthy, leastHealthy, atLeast(leastHealthy))
	line("Faulty sets that name just their culprits", s.culprits.right(), &s.culprits, always, "all")
	line("Hosts named alone when twice as slow", s.slowed.right(), &s.slowed, leastNamed, atLeast(leastNamed))
}
