package pairfile

import (
	"errors"
	"fmt"
	"slices"

	"linktest/internal/base/sheet"
)

// ErrNoHeader says that a file is not a table of pairs at all.
var ErrNoHeader = errors.New(`found no header with the columns "from" and "to"; ` +
	"begin the file with the line from,to,size_bytes,seconds")

// table is a sheet of pairs.
type table struct{ *sheet.Sheet }

func newTable(text string) (*table, error) {
	found := sheet.Find(text, func(header []string, separator rune) bool {
		isSentence := separator == ' ' && !slices.Contains(header, "size_bytes")
		return slices.Contains(header, "from") && slices.Contains(header, "to") && !isSentence
	})
	if found == nil {
		return nil, ErrNoHeader
	}
	return &table{found}, nil
}

// require checks that the header has each of the columns once.
func (t *table) require(columns ...string) error {
	for _, column := range columns {
		first := slices.Index(t.Header, column)
		if first < 0 {
			return fmt.Errorf("line %d: the header lacks the column %q; it needs from, to, size_bytes, "+
				"and seconds or bytes_per_s", t.HeaderLine, column)
		}
		if slices.Contains(t.Header[first+1:], column) {
			return fmt.Errorf("line %d: the header has the column %q twice; remove one", t.HeaderLine, column)
		}
	}
	return nil
}
