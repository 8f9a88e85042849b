package pairfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"linktest/internal/base/units"
	"linktest/results"
)

// coreSuffix matches the end of n01/c00, n01/core0 and n01/cpu0.
var coreSuffix = regexp.MustCompile(`(?i)/(?:c|core|cpu)(\d{1,6})$`)

func (m *matrix) describeRanks() []results.Rank {
	ranks := make([]results.Rank, len(m.ranks.values))
	spelling := map[string]string{}
	for i, e := range m.ranks.values {
		host := hostOf(e.name)
		key := strings.ToLower(host)
		if spelling[key] == "" {
			spelling[key] = host
		}
		ranks[i] = results.Rank{
			Host: spelling[key], Core: results.Unknown, NUMA: results.Unknown, CoreGroup: results.Unknown,
		}
		if match := coreSuffix.FindStringSubmatch(e.name); match != nil {
			ranks[i].Core, _ = strconv.Atoi(match[1]) // six digits fit
		}
	}
	return ranks
}

// describeGaps words the pairs that the file lists and has no figure for in either direction, or returns "".
// Their test may have failed.
func (m *matrix) describeGaps() string {
	gaps := slices.DeleteFunc(m.blanks, func(e entry) bool {
		_, out := m.find(e.sweep, e.from, e.To)
		_, back := m.find(e.sweep, e.To, e.from)
		return out || back
	})
	if len(gaps) == 0 {
		return ""
	}
	return fmt.Sprintf("no figure in %s, the first from %s to %s; delete the rows of pairs that were not tried",
		units.Count(len(gaps), "row"), m.ranks.values[gaps[0].from].name, m.ranks.values[gaps[0].To].name)
}

func (m *matrix) describeSweeps() []results.Sweep {
	sweeps := make([]results.Sweep, len(m.tests.values))
	for i, t := range m.tests.values {
		sweeps[i] = results.Sweep{
			Mode: t.mode, Rail: t.rail, Kernel: m.kernel(int32(i)), MessageBytes: cmp.Or(t.bytes, m.impliedBytes[t]),
			Pattern: t.pattern, Beside: t.beside, Streams: int(t.streams),
			Messages: results.Unknown, Warmup: results.Unknown, Batch: results.Unknown,
		}
	}
	for i := range m.entries {
		// An incast has a step for each receiver.
		if e := &m.entries[i]; sweeps[e.sweep].Pattern == results.Incast {
			e.Step = e.To
		}
	}
	return sweeps
}

// kernel chooses one if the file states none. The verdict joins the two cells of a ping-pong and keeps the faster,
// so where a pair has a figure each way, only a one-way kernel keeps a slow direction in sight.
func (m *matrix) kernel(sweep int32) results.Kernel {
	if stated := m.tests.values[sweep].kernel; stated != "" {
		return stated
	}
	if m.hasBothWays(sweep) {
		return results.Unidirectional
	}
	return results.Semidirectional
}

func (m *matrix) hasBothWays(sweep int32) bool {
	first, _ := m.find(sweep, 0, 0)
	end, _ := m.find(sweep+1, 0, 0)
	for _, e := range m.entries[first:end] {
		if _, found := m.find(sweep, e.To, e.from); found {
			return true
		}
	}
	return false
}
