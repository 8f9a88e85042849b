package pairfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"linktest/internal/base/units"
	"linktest/results"
)

// A file is held in memory. These limits admit all pairs of 2,000 hosts, or a sample of those of many more.
const (
	maxBytes  = 128 << 20
	maxRanks  = 1 << 16
	maxSweeps = 1 << 10
)

// Read reads a whole file, in UTF-8 or, after a byte order mark, in UTF-16.
func Read(path string) (*results.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxBytes {
		return nil, fmt.Errorf("%s is too large to be read as CSV, of which the limit is %s; "+
			"keep one message size in a file", path, units.Size(maxBytes))
	}
	run, err := read(io.LimitReader(file, maxBytes))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}

func read(r io.Reader) (*results.Run, error) {
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	t, err := newTable(string(text))
	if err != nil {
		return nil, err
	}
	readRow, tool, err := t.layout()
	if err != nil {
		return nil, err
	}
	m := matrix{impliedBytes: map[test]int64{}}
	for t.Next() {
		m.add(readRow())
		if len(m.ranks.values) > maxRanks || len(m.tests.values) > maxSweeps {
			t.Failf("a file may have at most %d ranks and %d sizes or sweeps", maxRanks, maxSweeps)
		}
	}
	if t.Err != nil {
		return nil, t.Err
	}
	if len(m.entries) == 0 {
		return nil, errors.New("no row below the header has a figure between two different names")
	}
	m.sort()
	gaps := ""
	if tool == "" { // linktest's own export says which pairs failed
		gaps = m.describeGaps()
	}
	return &results.Run{
		Tool: tool, Complete: gaps == "", Stopped: gaps,
		Ranks: m.describeRanks(), Sweeps: m.describeSweeps(), Cells: m.cells,
		Settings: results.Settings{Buffers: results.Unknown, Timeout: math.NaN()},
	}, nil
}
