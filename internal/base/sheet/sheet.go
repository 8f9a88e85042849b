// Package sheet reads a table as people and spreadsheets save it: with any of the usual separators,
// a title above the header, blank rows, # comments, and the header again where files were joined.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	separators = ",;\t| "
	// A title or comments may stand above the header, which is looked for in so many bytes.
	headerWithin = 64 << 10
)

// Sheet reads the rows below a header, one at a time.
type Sheet struct {
	Header     []string // in lower case, with _ between words: "Size (bytes)" is size_bytes
	HeaderLine int      // counted from 1
	Separator  rune
	Err        error // the first that a row caused

	reader *csv.Reader
	fields []string
}

// Find looks for a line and a separator that isHeader accepts. It returns nil if there is none.
func Find(text string, isHeader func(names []string, separator rune) bool) *Sheet {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	offset, number := 0, 1
	for line := range strings.Lines(text[:min(len(text), headerWithin)]) {
		for _, separator := range separators {
			fields, _ := newReader(line, separator).Read() // a line that is not CSV is no header
			if header := columnNames(fields); isHeader(header, separator) {
				reader := newReader(text[offset:], separator)
				reader.Comment = '#'
				return &Sheet{Header: header, HeaderLine: number, Separator: separator, reader: reader}
			}
		}
		offset += len(line)
		number++
	}
	return nil
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = separator != '\t' // where it would swallow an empty field
	return reader
}

func columnNames(fields []string) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = columnName(field)
	}
	return names
}

func columnName(field string) string {
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(field), isGap), "_")
}

// Next moves to the next row that is neither empty nor the header. It reports false at the end and after an error.
func (s *Sheet) Next() bool {
	for s.Err == nil {
		fields, err := s.reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			s.Err = fmt.Errorf("line %d: %w", s.HeaderLine-1+syntax.StartLine, syntax.Err)
		}
		if err != nil {
			break
		}
		s.fields = fields
		if len(fields) > len(s.Header) && !isBlank(fields[len(s.Header):]) {
			s.Failf("it has %d fields and the header %d; write decimals with a point, and quote text that has a %q",
				len(fields), len(s.Header), s.Separator)
		} else if !isBlank(fields) && !s.isHeader() {
			return true
		}
	}
	return false
}

func isBlank(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" })
}

func (s *Sheet) isHeader() bool {
	return slices.EqualFunc(s.fields, s.Header, func(field, name string) bool { return columnName(field) == name })
}

// Has reports whether the header has a column.
func (s *Sheet) Has(column string) bool { return slices.Contains(s.Header, column) }

// Text returns a field of the present row, which is empty if the header or the row lacks it.
func (s *Sheet) Text(column string) string {
	i := slices.Index(s.Header, column)
	if i < 0 || i >= len(s.fields) {
		return ""
	}
	return strings.TrimSpace(s.fields[i])
}

// Failf notes what is wrong with the present row, unless something else was.
func (s *Sheet) Failf(format string, args ...any) {
	if s.Err == nil {
		line, _ := s.reader.FieldPos(0)
		s.Err = fmt.Errorf("line %d: %s", s.HeaderLine-1+line, fmt.Sprintf(format, args...))
	}
}
