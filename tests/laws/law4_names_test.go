package laws

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/internal/base/hostlist"
	"linktest/results"
	"linktest/tests/plain"
)

// Renaming hosts or reordering ranks names the same parts.
func TestLaw4NamesAndOrderDoNotMatter(t *testing.T) {
	overAll(t, func(s *subject) {
		before := s.check()

		reordered := s.clone()
		reordered.reorder(s.rng.Perm(len(s.run.Ranks)))
		s.sameParts("the ranks reordered", before, reordered.check(), nil)

		if s.run.Inputs.Topology.Packed != nil {
			return // the names in it cannot be changed
		}
		names := renaming{}
		for i, other := range s.rng.Perm(len(before.Hosts)) {
			names[before.Hosts[i].Name] = before.Hosts[other].Name
		}
		renamed := s.clone()
		renamed.rename(names)
		s.sameParts("the hosts' names exchanged", before, renamed.check(), names)
	})
}

func (s *subject) sameParts(change string, before, after *diagnose.Result, names renaming) {
	want, got := accusedSet(before, names), accusedSet(after, nil)
	if before.Verdict != after.Verdict || !maps.Equal(got, want) {
		s.Errorf("got %v, want %v; before:\n%swith %s:\n%s", got, want, s.text(before), change, s.text(after))
	}
}

func accusedSet(r *diagnose.Result, names renaming) map[plain.Part]bool {
	set := map[plain.Part]bool{}
	for _, part := range plain.Accused(r.Findings) {
		set[plain.NewPart(part.Kind, mapped(part.Names(), names.of)...)] = true
	}
	// Hosts that may as well be one switch are named by the open item of their fault.
	for _, open := range r.Open {
		isFault := func(f diagnose.Finding) bool { return f.ID == open.ID && f.Severity == diagnose.Fault }
		if strings.HasPrefix(open.ID, "host:") && slices.ContainsFunc(r.Findings, isFault) {
			for _, host := range open.Hosts {
				set[plain.NewPart(diagnose.KindHost, names.of(host))] = true
			}
		}
	}
	return set
}

func mapped[T any](list []T, change func(T) T) []T {
	list = slices.Clone(list)
	for i := range list {
		list[i] = change(list[i])
	}
	return list
}

// renaming has the new names of hosts, by their old ones.
type renaming map[string]string

func (r renaming) of(name string) string { return cmp.Or(r[name], name) }

var nameOrList = regexp.MustCompile(`[\w-]+(\[[\d,-]+\])?`)

// in renames the hosts in a text, also those of folded lists.
func (r renaming) in(text string) string {
	return nameOrList.ReplaceAllStringFunc(text, func(word string) string {
		names, err := hostlist.Expand(word)
		if err != nil {
			return word
		}
		return strings.Join(mapped(names, r.of), ",")
	})
}

func (s *subject) rename(names renaming) {
	run := s.run
	run.Launcher = names.of(run.Launcher)
	run.Topology = names.in(run.Topology)
	run.Settings.Focus = names.in(run.Settings.Focus)
	s.dumps.Cables = names.in(s.dumps.Cables)
	for i := range run.Ranks {
		rank := &run.Ranks[i]
		rank.Host, rank.Node, rank.Place = names.of(rank.Host), names.of(rank.Node), names.in(rank.Place)
	}
	run.Hosts = mapped(run.Hosts, func(h results.Host) results.Host {
		h.Name = names.of(h.Name)
		return h
	})
	run.Declared.Classes = mapped(run.Declared.Classes, func(c results.NodeClass) results.NodeClass {
		c.Hosts = mapped(c.Hosts, names.of)
		return c
	})
}

// moved returns a list by rank with each element at its rank's new number.
func moved[T any](list []T, number []int) []T {
	result := slices.Clone(list)
	for old, element := range list {
		result[number[old]] = element
	}
	return result
}

// reorder gives each rank a new number, unless the run is a bisection, whose sides go by the numbers.
func (s *subject) reorder(number []int) {
	run := s.run
	if run.Settings.Bisection {
		return
	}
	for _, m := range s.measurements() {
		m.To = int32(number[m.To])
	}
	run.Ranks = moved(run.Ranks, number)
	run.Samples = mapped(run.Samples, func(sample results.HostSample) results.HostSample {
		sample.Rank = number[sample.Rank]
		return sample
	})
	for i := range run.Sweeps {
		sweep := &run.Sweeps[i]
		s.cells[i] = moved(s.cells[i], number)
		sweep.Devices = moved(sweep.Devices, number)
		sweep.Retests = mapped(sweep.Retests, func(r results.Retest) results.Retest {
			r.From = number[r.From]
			return r
		})
		sweep.Paths = mapped(sweep.Paths, func(p results.Path) results.Path {
			p.From, p.To = number[p.From], number[p.To]
			return p
		})
		sweep.Probes = mapped(sweep.Probes, func(p results.Probe) results.Probe {
			p.From, p.To = number[p.From], number[p.To]
			return p
		})
		sweep.Rises = mapped(sweep.Rises, func(r results.Rise) results.Rise {
			r.Rank = number[r.Rank]
			return r
		})
	}
}
