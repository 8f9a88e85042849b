package pairfile

import (
	"math"
	"strings"
	"unicode"

	"linktest/results"
)

// No message takes less or more than these seconds. A figure outside them is in the wrong column or unit.
const (
	leastSeconds = 1e-12
	mostSeconds  = 1e6
)

// maxNameBytes is the length of the longest name in the DNS.
const maxNameBytes = 255

// endpoint is a rank as a file names it.
type endpoint struct {
	number int64 // in an export; else 0
	name   string
}

// folded returns the name without regard to case, which host names ignore.
func (e endpoint) folded() string { return strings.ToLower(e.name) }

// test is a sweep as a file names it. Another tool's file has only the size.
type test struct {
	number, bytes, streams int64
	mode, rail             string
	kernel                 results.Kernel
	pattern                results.Pattern
	beside                 results.Load
}

// row is a line of either layout. Its cell has no To yet.
type row struct {
	from, to endpoint
	test     test
	cell     results.Cell

	impliedBytes int64 // time × rate, in an export of release 1.0.0, which states no size
}

func (r *row) isDiagonal() bool {
	return r.from.number == r.to.number && r.from.folded() == r.to.folded()
}

// layout checks the header, and returns the function that reads its rows and the tool that wrote them, if known.
func (t *table) layout() (read func() row, tool string, err error) {
	if t.Has("from_host") && t.Has("mean_s") {
		return t.exportedRow, "linktest",
			t.require("sweep", "from", "to", "from_host", "to_host", "status", "mean_s")
	}
	figure := "seconds"
	if !t.Has(figure) && t.Has("bytes_per_s") {
		figure = "bytes_per_s"
	}
	return t.pairRow, "", t.require("from", "to", "size_bytes", figure)
}

func untested() results.Cell {
	nan := math.NaN()
	return results.Cell{Step: results.Unknown, Samples: results.Unknown, Mean: nan, StdDev: nan, Min: nan, Max: nan}
}

// pairRow reads a row of another tool's figures.
func (t *table) pairRow() row {
	r := row{from: endpoint{name: t.name("from")}, to: endpoint{name: t.name("to")}, cell: untested()}
	if hostOf(r.from.name) == "" || hostOf(r.to.name) == "" {
		t.Failf("from or to names no host")
	}
	r.test.bytes = t.size("size_bytes")
	if r.isDiagonal() {
		return r // whatever stands on the diagonal of a matrix
	}
	column := "seconds"
	r.cell.Mean = t.number(column)
	if math.IsNaN(r.cell.Mean) {
		column = "bytes_per_s"
		rate := t.number(column)
		if math.IsNaN(rate) {
			return r
		}
		r.cell.Mean = float64(r.test.bytes) / rate
	}
	r.cell.Status = results.OK
	t.checkTime(column, r.cell.Mean)
	return r
}

// exportedRow reads a row of linktest's own export.
func (t *table) exportedRow() row {
	r := row{
		from: endpoint{t.whole("from", math.MaxInt32), t.name("from_host")},
		to:   endpoint{t.whole("to", math.MaxInt32), t.name("to_host")},
		test: test{
			number: t.whole("sweep", math.MaxInt32),
			mode:   t.name("mode"), rail: t.name("rail"),
			kernel: results.Kernel(t.name("kernel")), beside: results.Load(t.name("beside")),
		},
		cell: t.exportedCell(),
	}
	if t.Has("message_bytes") {
		r.test.bytes = t.size("message_bytes")
	} else if bytes := r.cell.Mean * t.number("bytes_per_s"); bytes > 0 && bytes <= maxMessageBytes {
		r.impliedBytes = int64(math.Round(bytes))
	}
	if pattern := t.name("pattern"); pattern != results.Pairs.String() {
		r.test.pattern = results.Pattern(pattern)
	}
	if t.number("streams") > 1 {
		r.test.streams = t.whole("streams", math.MaxInt32)
	}
	return r
}

func (t *table) exportedCell() results.Cell {
	c := untested()
	c.Mean = t.number("mean_s")
	if t.number("samples") > 0 && !math.IsNaN(c.Mean) {
		c.Samples = int32(t.whole("samples", math.MaxInt32))
		c.StdDev, c.Min, c.Max = t.number("stddev_s"), t.number("min_s"), t.number("max_s")
	}
	switch status := t.Text("status"); strings.ToLower(status) {
	case results.OK.String():
		if !math.IsNaN(c.Mean) {
			c.Status = results.OK
			t.checkTime("mean_s", c.Mean)
		}
	case results.Failed.String():
		c.Status, c.Cause = results.Failed, causeOf(t.Text("cause"))
		c.Samples = max(c.Samples, 0)
	case results.Untested.String():
	default:
		t.Failf("status is %q; write ok, failed or untested", status)
	}
	return c
}

func causeOf(text string) results.Cause {
	for cause := results.Timeout; cause <= results.TooSlow; cause++ {
		if strings.EqualFold(text, cause.String()) {
			return cause
		}
	}
	return results.NoCause
}

func (t *table) checkTime(column string, seconds float64) {
	if !(seconds >= leastSeconds && seconds <= mostSeconds) {
		t.Failf("%s is %q, and no message takes %g s; delete the row if the pair was not tried",
			column, t.Text(column), seconds)
	}
}

// name returns a field that is printed later, without the ' that keeps a spreadsheet from taking it for a formula.
func (t *table) name(column string) string {
	name := strings.ToValidUTF8(strings.TrimPrefix(t.Text(column), "'"), string(unicode.ReplacementChar))
	if len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		t.Failf("%s has a control character, or is longer than %d bytes", column, maxNameBytes)
	}
	return name
}

// hostOf returns n01 for the names n01 and n01/c00.
func hostOf(name string) string {
	host, _, _ := strings.Cut(name, "/")
	return strings.TrimSpace(host)
}
