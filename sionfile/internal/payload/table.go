package payload

import (
	"reflect"

	"github.com/fxamacker/cbor/v2"
)

// table is some rows of a list of structs, with a column under the name of each
// field. So a field that package results gains is stored without more ado, and
// one that it renames changes the format: the test on a committed file fails then.
type table struct {
	Sweep   int `cbor:",omitempty"`
	First   int `cbor:",omitempty"` // index of the first row in its list
	Rows    int
	Columns map[string]cbor.RawMessage // without those that are zero throughout
	SameAs  *int                       `cbor:",omitempty"` // an earlier sweep that has the same devices
}

func marshal(value any) ([]byte, error) {
	mode, err := cbor.EncOptions{Sort: cbor.SortCanonical, Time: cbor.TimeRFC3339Nano, ShortestFloat: cbor.ShortestFloat16}.EncMode()
	if err != nil {
		return nil, err
	}
	return mode.Marshal(value)
}

func newDecMode() (cbor.DecMode, error) {
	// Names and titles are whatever bytes the system or the user gave.
	return cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive}.DecMode()
}

func columnsOf[T any](rows []T) (map[string]cbor.RawMessage, error) {
	columns := map[string]cbor.RawMessage{}
	list := reflect.ValueOf(rows)
	for field := range reflect.TypeFor[T]().Fields() {
		column := reflect.MakeSlice(reflect.SliceOf(field.Type), len(rows), len(rows))
		used := false
		for i := range rows {
			if value := list.Index(i).Field(field.Index[0]); !value.IsZero() {
				column.Index(i).Set(value)
				used = true
			}
		}
		if used {
			var err error
			if columns[field.Name], err = marshal(column.Interface()); err != nil {
				return nil, err
			}
		}
	}
	return columns, nil
}

// appendRows appends the rows of a table to dst.
func appendRows[T any](dst []T, t *table, mode cbor.DecMode) ([]T, error) {
	grown := append(dst, make([]T, t.Rows)...) //nolint:gocritic // dst is what an error returns
	list := reflect.ValueOf(grown[len(dst):])
	for field := range reflect.TypeFor[T]().Fields() {
		raw, stored := t.Columns[field.Name]
		if !stored {
			continue
		}
		pointer := reflect.New(reflect.SliceOf(field.Type))
		if err := mode.Unmarshal(raw, pointer.Interface()); err != nil {
			return dst, err
		}
		column := pointer.Elem()
		if column.Len() != t.Rows {
			return dst, errMalformed
		}
		if texts, ok := column.Interface().([]string); ok {
			shareRepeats(texts)
		}
		for i := range t.Rows {
			list.Index(i).Field(field.Index[0]).Set(column.Index(i))
		}
	}
	return grown, nil
}

// shareRepeats lets the ranks of a host share the memory of its name.
func shareRepeats(texts []string) {
	for i := 1; i < len(texts); i++ {
		if texts[i] == texts[i-1] {
			texts[i] = texts[i-1]
		}
	}
}
