package history

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/internal/base/changepoint"
	"linktest/internal/base/hostlist"
	"linktest/internal/base/units"
	"linktest/internal/facts/timeline"
)

// fabricID stands for all hosts together.
const fabricID = "fabric:all"

// partKey is a finding's ID, or for a host the kind that the ID begins with and the host's number.
type partKey struct {
	id   string
	host host
}

// part is something that was faulty or changed in some run.
type part struct {
	key    partKey
	id     string
	hosts  []string
	tracks []*track
}

// trackKey names the faults that one test found of a part, or else one of its series.
type trackKey struct {
	test   *test
	table  *table
	series *series
}

// track is the course of a part by one kind of evidence. Only the same kind can show that a trouble is gone.
type track struct {
	trackKey
	course course
	faults map[int]fault // by run
}

func (p *part) track(key trackKey, runs int) *track {
	if i := slices.IndexFunc(p.tracks, func(t *track) bool { return t.trackKey == key }); i >= 0 {
		return p.tracks[i]
	}
	t := &track{trackKey: key, course: newCourse(runs), faults: map[int]fault{}}
	p.tracks = append(p.tracks, t)
	return t
}

// course joins the tracks. No run shows the part sound while a track last showed a trouble.
func (p *part) course(runs int) course {
	joined, troubled := newCourse(runs), make([]bool, len(p.tracks))
	for run := range joined {
		for i, t := range p.tracks {
			if s := t.course[run]; s.mark != timeline.Unknown {
				s.track, troubled[i] = t, s.troubled()
				joined.show(run, s)
			}
		}
		if !joined[run].troubled() && slices.Contains(troubled, true) {
			joined[run] = showing{mark: timeline.Unknown}
		}
	}
	return joined
}

type parts struct {
	style        units.Style
	observations []*observation
	roster       roster
	tables       []*table
	all          []*part
	byKey        map[partKey]*part
}

func (ps *parts) get(key partKey, id string, hosts []string) *part {
	p := ps.byKey[key]
	if p == nil {
		p = &part{key: key}
		ps.byKey[key], ps.all = p, append(ps.all, p)
	}
	p.id, p.hosts = id, append([]string{}, hosts...)
	return p
}

// addShift marks the runs of a series that changed.
func (ps *parts) addShift(s shift) {
	key, id, subject := partKey{id: fabricID}, fabricID, "The whole fabric"
	var hosts []string
	evidence := trackKey{table: s.table}
	if s.port != nil {
		subject = ps.roster.latest[s.port.host]
		key, id, hosts = partKey{"host", s.port.host}, "host:"+subject, []string{subject}
		evidence.series = s.table.series[s.table.index[*s.port]]
		if slices.ContainsFunc(s.table.ports, func(p port) bool { return p.host == s.port.host && p != *s.port }) {
			subject += " (" + s.port.adapter + ")"
		}
	}
	t := ps.get(key, id, hosts).track(evidence, len(ps.observations))
	drift := false
	for i, st := range s.stretches {
		if i > 0 && s.stretches[i-1].mark != st.mark {
			drift = st.Drift
		}
		factor := math.Exp(st.Level - st.norm)
		bytes := s.table.test.Bytes
		change := units.Contrast(bytes, factor)
		if drift {
			change += ", little by little"
		}
		now := s.seconds(st)
		words := fmt.Sprintf("%s: %s, by its own past %s (%s; %s)", subject, ps.style.Speed(bytes, now),
			ps.style.Speed(bytes, now/factor), change, s.table)
		for _, run := range s.raw.runs[st.First:st.End] {
			t.course.show(run, showing{mark: st.mark, words: words, factor: &factor})
		}
	}
}

// seconds returns the time of a stretch's last runs, with what all ports had in common in them.
func (s *shift) seconds(st stretch) float64 {
	var common []float64
	for at := max(st.First, st.End-lastFew); at < st.End; at++ {
		common = append(common, s.raw.values[at]-s.relative[at])
	}
	return math.Exp(st.Level + changepoint.Median(common))
}

// changes sums the parts up. Hosts that one finding named, and that fared alike, are one change.
func (ps *parts) changes(runs []timeline.Run) (changes []timeline.Change) {
	groups := map[[2]string]int{} // by summary and course: the index of a change
	var named []int               // by change: how many hosts its summary is about
	for _, p := range ps.all {
		c, quoted := sumUp(p.course(len(runs)), runs)
		if quoted == nil {
			continue
		}
		c.ID, c.Hosts = p.id, p.hosts
		fate := [2]string{c.Summary, c.Course}
		if i, known := groups[fate]; known && quoted.group > 1 {
			changes[i].Hosts, changes[i].Plot = append(changes[i].Hosts, c.Hosts...), nil
			continue
		}
		if p.key.id == "host" {
			c.Plot = ps.plotOf(p.key.host, quoted.track)
		}
		groups[fate], changes, named = len(changes), append(changes, c), append(named, quoted.group)
	}
	for i, group := range named {
		if c := &changes[i]; group > 1 {
			kind, _, _ := strings.Cut(c.ID, ":")
			c.ID = kind + ":" + hostlist.Fold(c.Hosts)
			if len(c.Hosts) < group {
				c.Summary = hostlist.Fold(c.Hosts) + ", among " + c.Summary
			}
		}
	}
	return changes
}

// plotOf returns the series of a track. For a fault, that is the host's slowest port in the test, if it has times.
func (ps *parts) plotOf(h host, evidence *track) *timeline.Plot {
	in, slowest := evidence.table, evidence.series
	for _, t := range ps.tables {
		if t.test != evidence.test {
			continue
		}
		for i, p := range t.ports {
			if p.host == h && (slowest == nil || slices.Max(t.series[i].values) > slices.Max(slowest.values)) {
				in, slowest = t, t.series[i]
			}
		}
	}
	if slowest == nil {
		return nil
	}
	return in.plotWithPeers(slowest, len(ps.observations))
}
