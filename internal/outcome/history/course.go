package history

import (
	"cmp"
	"fmt"
	"math"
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

// fabricID stands for all hosts together.
const fabricID = "fabric:all"

const (
	// lasting runs in a row make a trouble one that persists, whatever came before.
	lasting = 5
	// A trouble that came and went is over once it has stayed away so many times as long as ever before.
	quietFactor = 3
)

// part is something that was faulty or changed in some run.
type part struct {
	id     string
	hosts  []string
	marks  []Mark
	words  []string   // by run: what it showed, if that was not sound
	factor []*float64 // likewise
	plot   *Plot
}

type parts struct {
	style        units.Style
	observations []*observation
	all          []*part
	byKey        map[string]*part
}

func (ps *parts) get(key, id string, hosts []string) *part {
	p := ps.byKey[key]
	if p == nil {
		runs := len(ps.observations)
		p = &part{marks: slices.Repeat([]Mark{Unknown}, runs), words: make([]string, runs),
			factor: make([]*float64, runs)}
		ps.byKey[key], ps.all = p, append(ps.all, p)
	}
	p.id, p.hosts = id, hosts
	return p
}

func (p *part) mark(run int, m Mark, words string, factor *float64) {
	if gravity(m) > gravity(p.marks[run]) {
		p.marks[run], p.words[run], p.factor[run] = m, words, factor
	}
}

// addFaults marks the runs that found a fault, and those that would have.
func (ps *parts) addFaults() {
	seen := map[*part][]*sighting{} // one for each test
	for run, o := range ps.observations {
		for i := range o.findings {
			s := &o.findings[i]
			if !s.fault {
				continue
			}
			p := ps.get(s.key(), s.id, s.hosts)
			p.mark(run, Faulty, s.summary, s.slowdown)
			sameTest := func(other *sighting) bool {
				return s.test == other.test || s.test != nil && other.test != nil && *s.test == *other.test
			}
			if !slices.ContainsFunc(seen[p], sameTest) {
				seen[p] = append(seen[p], s)
			}
		}
	}
	for run, o := range ps.observations {
		doubted := map[*part]bool{}
		for i := range o.findings {
			doubted[ps.byKey[o.findings[i].key()]] = true
		}
		for p, sightings := range seen {
			if !doubted[p] && slices.ContainsFunc(sightings, o.clears) {
				p.mark(run, Sound, "", nil)
			}
		}
	}
}

// addShift marks the runs of a series that changed.
func (ps *parts) addShift(s shift) {
	key, id, subject, hosts := fabricID, fabricID, "The whole fabric", []string{}
	if s.port != nil {
		last := ps.observations[s.raw.runs[len(s.raw.runs)-1]]
		subject = cmp.Or(last.names[s.port.host], s.port.host.Value())
		key, id, hosts = "host:"+s.port.host.Value(), "host:"+subject, []string{subject}
		if slices.ContainsFunc(s.table.ports, func(p port) bool { return p.host == s.port.host && p != *s.port }) {
			subject += " (" + s.port.adapter.Value() + ")"
		}
	}
	p := ps.get(key, id, hosts)
	for _, st := range s.stretches {
		factor := math.Exp(st.level - st.norm)
		now := math.Exp(median(s.raw.values[max(st.first, st.end-mostPast):st.end]))
		bytes := s.table.test.Bytes
		words := fmt.Sprintf("%s: %s, by its own past %s (%s; %s)", subject, ps.style.Speed(bytes, now),
			ps.style.Speed(bytes, now/factor), slowerOrFaster(factor), s.table.test)
		for _, run := range s.raw.runs[st.first:st.end] {
			p.mark(run, st.mark, words, &factor)
		}
	}
	if p.plot == nil && s.port != nil {
		p.plot = ps.plotOf(s.table, &s.raw)
	}
}

func slowerOrFaster(factor float64) string {
	if factor < 1 {
		return units.Factor(1/factor) + " faster"
	}
	return units.Factor(factor) + " slower"
}

func (ps *parts) plotOf(t *table, s *series) *Plot {
	plot := &Plot{Test: t.test.String(), MessageBytes: t.test.Bytes, Seconds: make([]*float64, len(ps.observations))}
	for at, run := range s.runs {
		plot.Seconds[run] = new(math.Exp(s.values[at]))
	}
	return plot
}

// episode is some runs in a row that showed a trouble, with none between them that showed the part sound.
type episode struct {
	first, last int
	runs        int
	soundAfter  int // runs, until the next episode or the end
	ended       int // the first of those
}

func (p *part) episodes() []episode {
	var all []episode
	for run, m := range p.marks {
		latest := len(all) - 1
		troubled := gravity(m) >= gravity(Slower)
		switch {
		case m == Unknown:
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

// change sums a part's course up. It returns false if the part ended as it began, with no trouble on the way.
func (p *part) change(runs []Run) (c Change, changed bool) {
	c = Change{ID: p.id, Hosts: p.hosts, Course: string(p.marks), Plot: p.plot}
	episodes := p.episodes()
	if len(episodes) == 0 {
		first, last := slices.Index(p.marks, Faster), strings.LastIndexByte(c.Course, Faster)
		if first < 0 {
			return c, false
		}
		c.State, c.Since, c.Slowdown, c.first = Improved, runs[first].File, p.factor[last], first
		c.Summary, c.When = p.words[last], "Since "+runs[first].name()+"."
		return c, true
	}
	latest, troubled, longestGap := episodes[len(episodes)-1], 0, 0
	for i, e := range episodes {
		troubled += e.runs
		if i < len(episodes)-1 {
			longestGap = max(longestGap, e.soundAfter)
		}
	}
	c.Summary, c.Slowdown, c.first = p.words[latest.last], p.factor[latest.last], episodes[0].first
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
	return c, true
}

func (r *Run) name() string { return r.File + " (" + r.Started.Format(time.DateOnly) + ")" }
