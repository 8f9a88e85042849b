package history

import (
	"fmt"
	"slices"
	"strings"

	"linktest/internal/base/units"
	"linktest/internal/facts/timeline"
)

const (
	// lasting runs in a row make a trouble one that persists, whatever came before.
	lasting = 5
	// A trouble that came and went is over once it has stayed away so many times as long as ever before.
	quietFactor = 3
)

// showing is what one run shows of a part.
type showing struct {
	mark   timeline.Mark
	words  string   // if that was not sound
	factor *float64 // likewise
	track  *track
	group  int // how many hosts the words are about, if they are those of a finding on hosts
}

func (s showing) troubled() bool {
	return timeline.Gravity(s.mark) >= timeline.Gravity(timeline.Slower)
}

// course has a showing for each run.
type course []showing

func newCourse(runs int) course { return slices.Repeat(course{{mark: timeline.Unknown}}, runs) }

// show keeps the graver of two showings of one run.
func (c course) show(run int, s showing) {
	if timeline.Gravity(s.mark) > timeline.Gravity(c[run].mark) {
		c[run] = s
	}
}

func (c course) String() string {
	marks := make([]timeline.Mark, len(c))
	for run := range c {
		marks[run] = c[run].mark
	}
	return string(marks)
}

// episode is some runs in a row that showed a trouble, with none between them that showed the part sound.
type episode struct {
	first, last int
	runs        int
	soundAfter  int // runs, until the next episode or the end
	ended       int // the first of those
}

func (c course) episodes() []episode {
	var all []episode
	for run, s := range c {
		latest := len(all) - 1
		troubled := s.troubled()
		switch {
		case s.mark == timeline.Unknown:
		case troubled && (latest < 0 || all[latest].soundAfter > 0):
			all = append(all, episode{first: run, last: run, runs: 1})
		case troubled:
			all[latest].last = run
			all[latest].runs++
		case latest >= 0 && all[latest].soundAfter == 0:
			all[latest].ended, all[latest].soundAfter = run, 1
		case latest >= 0:
			all[latest].soundAfter++
		}
	}
	return all
}

// sumUp returns the change, but for its ID, hosts and plot, and the showing that it quotes.
// That is nil if the part ended as it began, with no trouble on the way.
func sumUp(shown course, runs []timeline.Run) (c timeline.Change, quoted *showing) {
	c.Course = shown.String()
	episodes := shown.episodes()
	if len(episodes) == 0 {
		first, last := strings.IndexByte(c.Course, timeline.Faster), strings.LastIndexByte(c.Course, timeline.Faster)
		if first < 0 {
			return c, nil
		}
		c.State, c.Since, c.Slowdown, c.First = timeline.Improved, runs[first].File, shown[last].factor, first
		c.Summary, c.When = shown[last].words, "Since "+runs[first].Name()+"."
		return c, &shown[last]
	}
	latest, troubled, longestGap := episodes[len(episodes)-1], 0, 0
	for i, e := range episodes {
		troubled += e.runs
		if i < len(episodes)-1 {
			longestGap = max(longestGap, e.soundAfter)
		}
	}
	c.Summary, c.Slowdown, c.First = shown[latest.last].words, shown[latest.last].factor, episodes[0].first
	tested := len(runs) - strings.Count(c.Course, string(timeline.Unknown))
	switch {
	case latest.soundAfter == 0 && (len(episodes) == 1 || latest.runs >= lasting):
		c.State, c.First = timeline.Persists, latest.first
		c.When = fmt.Sprintf("Since %s, in %s", runs[c.First].Name(), units.Count(latest.runs, "run"))
		if strings.Trim(c.Course[:c.First], string(timeline.Unknown)) == "" {
			c.When += "; no earlier run shows it healthy"
		}
		if latest.last < len(runs)-1 {
			c.When += "; last tested in " + runs[latest.last].Name()
		}
	case len(episodes) == 1 || latest.soundAfter > max(quietFactor*longestGap, lasting):
		c.State, c.Repaired = timeline.Repaired, &runs[latest.ended].File
		c.When = fmt.Sprintf("In %s from %s on; healthy since %s", units.Count(troubled, "run"), runs[c.First].Name(),
			runs[latest.ended].Name())
	default:
		c.State = timeline.Intermittent
		c.When = fmt.Sprintf("In %d of the %d runs that tested it: first in %s, last in %s", troubled, tested,
			runs[c.First].Name(), runs[latest.last].Name())
	}
	c.Since, c.When = runs[c.First].File, c.When+"."
	return c, &shown[latest.last]
}
