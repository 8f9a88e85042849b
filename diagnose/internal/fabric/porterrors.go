package fabric

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"linktest/internal/facts/counter"
)

var (
	// GUID 0x200002 port 5: [SymbolErrorCounter == 512] [PortXmitWait == 900000 (878.906K)]
	errorsLine = regexp.MustCompile(`(?i)^GUID\s+0x([[:xdigit:]]{1,16})\s+port\s+(\d{1,3}|ALL):(.*\])$`)
	errorCount = regexp.MustCompile(`\[(\w+)\s+==?\s+(\d{1,20})\b`)
	// ## Summary: 12 nodes checked, 5 bad nodes found
	summaryLine = regexp.MustCompile(`^##\s+Summary:\s+(\d+)\s+nodes checked`)
)

// PortID is a port of a switch or an adapter.
type PortID struct {
	GUID uint64
	Port int
}

// PortErrors are the counters of a subnet's ports at one moment, under the names of their attributes.
type PortErrors struct {
	counts     map[PortID]map[string]uint64
	thresholds map[string]uint64 // up to which a count was not printed
	suppressed string            // names of counters that were not printed at all
	nodes      int
	failures   bool // some port did not answer
}

// ReadPortErrors reads the output of ibqueryerrors.
func ReadPortErrors(r io.Reader) (*PortErrors, error) {
	e := &PortErrors{counts: map[PortID]map[string]uint64{}}
	limited := &io.LimitedReader{R: decode(r), N: maxTopologyBytes}
	lines := bufio.NewScanner(limited)
	ended := false
	for at := 1; lines.Scan(); at++ {
		line := strings.TrimSpace(lines.Text())
		summary := summaryLine.FindStringSubmatch(line)
		switch {
		case ended && (summary != nil || strings.HasPrefix(line, "GUID")):
			return nil, fmt.Errorf("line %d: a second output of ibqueryerrors begins; give each in a file of its own",
				at)
		case strings.HasPrefix(line, "Data Counters for"):
			return nil, fmt.Errorf("line %d: these are data counters; run ibqueryerrors without --counters", at)
		case strings.HasPrefix(line, "GUID"):
			port := errorsLine.FindStringSubmatch(line)
			if port == nil {
				return nil, fmt.Errorf("line %d: %.60q is not a port as ibqueryerrors prints it", at, line)
			}
			if !strings.EqualFold(port[2], "ALL") {
				e.counts[PortID{guid(port[1]), number(port[2])}] = parseCounts(port[3])
			}
		case summary != nil:
			e.nodes, ended = number(summary[1]), true
		case strings.Contains(line, "Thresholds:"):
			e.thresholds = parseCounts(line)
		case strings.Contains(line, "Suppressed:"):
			e.suppressed = line
		case strings.HasSuffix(line, "PMA query failures"):
			e.failures = true
		}
		if limited.N == 0 || len(e.counts) > maxPorts {
			return nil, fmt.Errorf("the output of ibqueryerrors may have %d MiB and %d ports at most",
				maxTopologyBytes>>20, maxPorts)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("this is not the output of ibqueryerrors: %w", err)
	}
	if !ended {
		return nil, errors.New(`it lacks the "## Summary" that ends the output of ibqueryerrors; is it cut short?`)
	}
	return e, nil
}

// maxPorts is more than a three-level fat tree that uses every LID has.
const maxPorts = 8 * maxLID

// parseCounts keeps the counters that package counter knows.
func parseCounts(text string) map[string]uint64 {
	counts := map[string]uint64{}
	for _, c := range errorCount.FindAllStringSubmatch(text, -1) {
		if name := counter.Find(c[1]).Attribute; name != "" {
			counts[name], _ = strconv.ParseUint(c[2], 10, 64) // which gives the largest for one past it
		}
	}
	return counts
}

// Change is what happened to the counters of a port between two moments.
type Change struct {
	Rises     map[string]uint64 // at the least
	Saturated []string
	Fell      bool // a counter was reset
	Unsure    bool // the port may have been missed the first time, so that its errors may be old
}

// Since returns the change of a port since an earlier moment.
func (e *PortErrors) Since(before *PortErrors, port PortID) Change {
	var change Change
	earlier, listed := before.counts[port]
	for name, count := range e.counts[port] {
		if counter.Find(name).Saturated(count) {
			change.Saturated = append(change.Saturated, name)
		}
		start, printed := earlier[name]
		if !printed {
			start = before.thresholds[name]
		}
		if count > start && !strings.Contains(before.suppressed, name) {
			if change.Rises == nil {
				change.Rises = map[string]uint64{}
			}
			change.Rises[name] = count - start
			change.Unsure = !listed && (before.failures || before.nodes < e.nodes)
		}
	}
	for name, start := range earlier {
		hidden := start <= e.thresholds[name] || strings.Contains(e.suppressed, name)
		change.Fell = change.Fell || e.counts[port][name] < start && !hidden
	}
	return change
}
