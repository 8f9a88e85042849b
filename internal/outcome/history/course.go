package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"linktest/internal/base/units"
)

// Mark is what one run shows of a part. A change's course has one for each run.
type Mark = byte

// The marks.
const (
	Unknown Mark = '?' // the run did not test it, or could not tell
	Sound   Mark = '.'
	Faster  Mark = '+' // than in its own past
	Slower  Mark = '-'
	Faulty  Mark = 'X'
)

func gravity(m Mark) int { return slices.Index([]Mark{Unknown, Sound, Faster, Slower, Faulty}, m) }

const (
	// lasting runs in a row make a trouble one that persists, whatever came before.
	lasting = 5
	// A trouble that came and went is over once it has stayed away so many times as long as ever before.
	quietFactor = 3
)

// showing is what one run shows of a part.
type showing struct {
	mark   Mark
	words  string   // if that was not sound
	factor *float64 // likewise
	track  *track
	group  int // how many hosts the words are about, if they are those of a finding on hosts
}

func (s showing) troubled() bool { return gravity(s.mark) >= gravity(Slower) }

// course has a showing for each run.
type course []showing

func newCourse(runs int) course { return slices.Repeat(course{{mark: Unknown}}, runs) }

// show keeps the graver of two showings of one run.
func (c course) show(run int, s showing) {
	if gravity(s.mark) > gravity(c[run].mark) {
		c[run] = s
	}
}

func (c course) String() string {
	marks := make([]Mark, len(c))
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
		case s.mark == Unknown:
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
func sumUp(shown course, runs []Run) (c Change, quoted *showing) {
	c.Course = shown.String()
	episodes := shown.episodes()
	if len(episodes) == 0 {
		first, last := strings.IndexByte(c.Course, Faster), strings.LastIndexByte(c.Course, Faster)
		if first < 0 {
			return c, nil
		}
		c.State, c.Since, c.Slowdown, c.first = Improved, runs[first].File, shown[last].factor, first
		c.Summary, c.When = shown[last].words, "Since "+runs[first].name()+"."
		return c, &shown[last]
	}
	latest, troubled, longestGap := episodes[len(episodes)-1], 0, 0
	for i, e := range episodes {
		troubled += e.runs
		if i < len(episodes)-1 {
			longestGap = max(longestGap, e.soundAfter)
		}
	}
	c.Summary, c.Slowdown, c.first = shown[latest.last].words, shown[latest.last].factor, episodes[0].first
	tested := len(runs) - strings.Count(c.Course, string(Unknown))
	switch {
	case latest.soundAfter == 0 && (len(episodes) == 1 || latest.runs >= lasting):
		c.State, c.first = Persists, latest.first
		c.When = fmt.Sprintf("Since %s, in %s", runs[c.first].name(), units.Count(latest.runs, "run"))
		if strings.Trim(c.Course[:c.first], string(Unknown)) == "" {
			c.When += "; no earlier run shows it sound"
		}
		if latest.last < len(runs)-1 {
			c.When += "; last tested in " + runs[latest.last].name()
		}
	case len(episodes) == 1 || latest.soundAfter > max(quietFactor*longestGap, lasting):
		c.State, c.Repaired = Repaired, &runs[latest.ended].File
		c.When = fmt.Sprintf("In %s from %s on; sound since %s", units.Count(troubled, "run"), runs[c.first].name(),
			runs[latest.ended].name())
	default:
		c.State = Intermittent
		c.When = fmt.Sprintf("In %d of the %d runs that tested it: first in %s, last in %s", troubled, tested,
			runs[c.first].name(), runs[latest.last].name())
	}
	c.Since, c.When = runs[c.first].File, c.When+"."
	return c, &shown[latest.last]
}

func (r *Run) name() string { return r.File + " (" + r.Started.Format(time.DateOnly) + ")" }
