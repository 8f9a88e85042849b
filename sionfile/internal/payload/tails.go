package payload

import (
	"encoding/binary"
	"slices"

	"linktest/results"
)

// A record of tails follows the cells of its frame. For each cell it has a length as a varint,
// and so many bytes of a results.Histogram.
//
// maxTailCells keeps a frame of the fullest histograms, 12 KiB each, within maxFrameBytes.
const maxTailCells = 1 << 12

func hasTails(cells []results.Cell) bool {
	return slices.ContainsFunc(cells, func(c results.Cell) bool { return c.Tail != nil })
}

func (e *Encoder) tails(cells []results.Cell) {
	body := e.scratch[:0]
	for i := range cells {
		data, err := cells[i].Tail.MarshalBinary()
		e.fail(err)
		body = append(binary.AppendUvarint(body, uint64(len(data))), data...)
	}
	e.scratch = body
	e.records = append(appendRecordHead(e.records, kindTails, len(body)), body...)
}

func unpackTails(cells []results.Cell, body []byte) error {
	for i := range cells {
		length, n := binary.Uvarint(body)
		if n <= 0 || length > uint64(len(body)-n) {
			return errMalformed
		}
		data := body[n:][:length]
		body = body[n+len(data):]
		if len(data) == 0 {
			continue
		}
		cells[i].Tail = new(results.Histogram)
		if err := cells[i].Tail.UnmarshalBinary(data); err != nil {
			return err
		}
	}
	return nil
}
