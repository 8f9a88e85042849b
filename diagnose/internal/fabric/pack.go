package fabric

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the memory that unpacking may take besides its result.
const maxWindow = 8 << 20

func compress(data []byte) ([]byte, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxWindow))
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(data, nil), nil
}

func decompressor(packed []byte) (*zstd.Decoder, error) {
	return zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

// Pack returns the file in the form in which a result stores it: a zstd frame of its text.
func (f *File) Pack() ([]byte, error) { return compress([]byte(f.Text)) }

// UnpackFile is the inverse of [File.Pack].
func UnpackFile(packed []byte) (*File, error) {
	text, err := decompressor(packed)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return ReadFile(text)
}

// packedHead begins packed tables. After it comes a byte for each switch and LID: the port, or 0.
type packedHead struct {
	Switches []uint64       // GUIDs
	LIDs     []uint16       // in rising order
	Owners   map[int]uint64 // port GUIDs of all LIDs, by which stale tables are known
}

// Pack returns the routes to some adapters of a map in the form in which a result stores them.
func (t *Tables) Pack(m *Map, adapters []int) ([]byte, error) {
	head := packedHead{Owners: t.owners}
	for _, a := range adapters {
		if lid := m.Adapters[a].LID; lid <= maxLID {
			head.LIDs = append(head.LIDs, uint16(lid))
		}
	}
	slices.Sort(head.LIDs)
	head.LIDs = slices.Compact(head.LIDs)
	for _, s := range m.Switches {
		if t.ports[s.GUID] != nil {
			head.Switches = append(head.Switches, s.GUID)
		}
	}
	data, err := cbor.Marshal(head)
	if err != nil {
		return nil, err
	}
	row := make([]uint8, len(head.LIDs))
	for _, guid := range head.Switches {
		clear(row)
		table := t.ports[guid]
		for i, lid := range head.LIDs {
			if int(lid) < len(table) {
				row[i] = table[lid]
			}
		}
		data = append(data, row...)
	}
	return compress(data)
}

// maxPackedHead is twice what the GUIDs and LIDs of a full subnet take.
const maxPackedHead = 2 << 20

// UnpackTables is the inverse of [Tables.Pack]. It leaves out the switches that the map lacks.
func UnpackTables(packed []byte, m *Map) (*Tables, error) {
	data, err := decompressor(packed)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	var head packedHead
	decoder := cbor.NewDecoder(io.LimitReader(data, maxPackedHead))
	if err := decoder.Decode(&head); err != nil {
		return nil, err
	}
	width := 0
	if len(head.LIDs) > 0 {
		width = int(slices.Max(head.LIDs)) + 1
	}
	if len(head.Switches)*max(width, len(head.LIDs)) > 2*maxTableEntries {
		return nil, errors.New("the tables are larger than a subnet's")
	}
	known := make(map[uint64]bool, len(m.Switches))
	for _, s := range m.Switches {
		known[s.GUID] = true
	}
	t := &Tables{ports: map[uint64][]uint8{}, owners: head.Owners}
	rows, row := io.MultiReader(decoder.Buffered(), data), make([]uint8, len(head.LIDs))
	for _, guid := range head.Switches {
		if _, err := io.ReadFull(rows, row); err != nil {
			return nil, fmt.Errorf("the table of switch 0x%016x: %w", guid, err)
		}
		if !known[guid] {
			continue
		}
		table := make([]uint8, width)
		for i, lid := range head.LIDs {
			table[lid] = row[i]
		}
		t.ports[guid] = table
	}
	return t, nil
}
