package pairfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// ErrNoHeader says that a file is not a table of pairs at all.
var ErrNoHeader = errors.New(`found no header with the columns "from" and "to"; ` +
	"begin the file with the line from,to,size_bytes,seconds")

const (
	separators = ",;\t| "
	// A title or comments may stand above the header, which is looked for in so many bytes.
	headerWithin = 64 << 10
)

// table reads the rows below a header, and gives the fields of the present one by the name of their column.
type table struct {
	reader *csv.Reader
	above  int // lines before the header
	header []string
	fields []string
	err    error // the first that a field caused
}

// newTable finds the header, and with it the separator.
func newTable(text string) (*table, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	offset, above := 0, 0
	for line := range strings.Lines(text[:min(len(text), headerWithin)]) {
		for _, separator := range separators {
			fields, _ := newReader(line, separator).Read() // a line that is not CSV is no header
			header := columnNames(fields)
			isSentence := separator == ' ' && !slices.Contains(header, "size_bytes")
			if slices.Contains(header, "from") && slices.Contains(header, "to") && !isSentence {
				reader := newReader(text[offset:], separator)
				reader.Comment = '#'
				return &table{reader: reader, above: above, header: header}, nil
			}
		}
		offset += len(line)
		above++
	}
	return nil, ErrNoHeader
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

// columnName turns "Size (bytes)" into "size_bytes".
func columnName(field string) string {
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(field), isGap), "_")
}

func (t *table) has(column string) bool { return slices.Contains(t.header, column) }

// require checks that the header has each of the columns once.
func (t *table) require(columns ...string) error {
	for _, column := range columns {
		first := slices.Index(t.header, column)
		if first < 0 {
			return fmt.Errorf("line %d: the header lacks the column %q; it needs from, to, size_bytes, "+
				"and seconds or bytes_per_s", t.above+1, column)
		}
		if slices.Contains(t.header[first+1:], column) {
			return fmt.Errorf("line %d: the header has the column %q twice; remove one", t.above+1, column)
		}
	}
	return nil
}

// next moves to the next row that is neither empty nor the header, which joined files repeat.
// It reports false at the end and after an error.
func (t *table) next() bool {
	for t.err == nil {
		fields, err := t.reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			t.err = fmt.Errorf("line %d: %w", t.above+syntax.StartLine, syntax.Err)
		}
		if err != nil {
			break
		}
		t.fields = fields
		if len(fields) > len(t.header) && !isBlank(fields[len(t.header):]) {
			t.failf("it has %d fields and the header %d; if a number has a decimal comma, write it with a point",
				len(fields), len(t.header))
		} else if !isBlank(fields) && !t.isHeader() {
			return true
		}
	}
	return false
}

func isBlank(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" })
}

func (t *table) isHeader() bool {
	return slices.EqualFunc(t.fields, t.header, func(field, name string) bool { return columnName(field) == name })
}

// text returns a field, which is empty if the header or the row lacks it.
func (t *table) text(column string) string {
	i := slices.Index(t.header, column)
	if i < 0 || i >= len(t.fields) {
		return ""
	}
	return strings.TrimSpace(t.fields[i])
}

// failf notes what is wrong with the present row, unless something else was.
func (t *table) failf(format string, args ...any) {
	if t.err == nil {
		line, _ := t.reader.FieldPos(0)
		t.err = fmt.Errorf("line %d: %s", t.above+line, fmt.Sprintf(format, args...))
	}
}
