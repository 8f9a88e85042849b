package export

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"linktest/results"
)

// writeArrayHeader begins an array in version 1.0 of NumPy's format.
func writeArrayHeader(w io.Writer, dtype string, shape ...int) error {
	var extents strings.Builder
	for _, extent := range shape {
		fmt.Fprintf(&extents, "%d,", extent)
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s)}", dtype, &extents)
	header += strings.Repeat(" ", 63-(len(header)+10)%64) + "\n"
	_, err := w.Write(append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...))
	return err
}

// matrix is one figure of every cell.
type matrix struct {
	name, dtype string
	add         func([]byte, *results.Cell) []byte
}

func seconds(name string, of func(*results.Cell) float64) matrix {
	return matrix{name, "<f8", func(b []byte, c *results.Cell) []byte {
		if c.Status != results.OK {
			return binary.LittleEndian.AppendUint64(b, math.Float64bits(math.NaN()))
		}
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(of(c)))
	}}
}

func means() matrix { return seconds("mean_s", func(c *results.Cell) float64 { return c.Mean }) }

func (m matrix) write(w io.Writer, s selection, shape ...int) error {
	if err := writeArrayHeader(w, m.dtype, shape...); err != nil {
		return err
	}
	var line []byte
	for r, err := range s.rows(true) {
		if err != nil {
			return err
		}
		line = line[:0]
		for i := range r.cells {
			line = m.add(line, &r.cells[i])
		}
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func writeNPY(w io.Writer, s selection) error { return means().write(w, s, len(s.Ranks), len(s.Ranks)) }

func writeNPZ(w io.Writer, s selection) error {
	archive := zip.NewWriter(w)
	var err error
	add := func(name string, write func(io.Writer) error) {
		if err != nil {
			return
		}
		var member io.Writer
		if member, err = archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store}); err == nil {
			err = write(member)
		}
	}
	for _, m := range []matrix{
		means(),
		seconds("stddev_s", func(c *results.Cell) float64 { return c.StdDev }),
		seconds("min_s", func(c *results.Cell) float64 { return c.Min }),
		seconds("max_s", func(c *results.Cell) float64 { return c.Max }),
		{"samples", "<i4", func(b []byte, c *results.Cell) []byte { return binary.LittleEndian.AppendUint32(b, uint32(c.Samples)) }},
		{"status", "|u1", func(b []byte, c *results.Cell) []byte { return append(b, byte(c.Status)) }},
	} {
		add(m.name, func(w io.Writer) error { return m.write(w, s, len(s.sweeps), len(s.Ranks), len(s.Ranks)) })
	}
	var hosts, modes, kernels []string
	var sizes []int64
	for _, rank := range s.Ranks {
		hosts = append(hosts, rank.Host)
	}
	for _, i := range s.sweeps {
		sweep := &s.Sweeps[i]
		modes, kernels, sizes = append(modes, sweep.Mode), append(kernels, string(sweep.Kernel)), append(sizes, sweep.MessageBytes)
	}
	add("hosts", func(w io.Writer) error { return writeTexts(w, hosts) })
	add("mode", func(w io.Writer) error { return writeTexts(w, modes) })
	add("kernel", func(w io.Writer) error { return writeTexts(w, kernels) })
	add("message_bytes", func(w io.Writer) error {
		if err := writeArrayHeader(w, "<i8", len(sizes)); err != nil {
			return err
		}
		return binary.Write(w, binary.LittleEndian, sizes)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// writeTexts writes an array of strings, which NumPy keeps as UTF-32 of one length.
func writeTexts(w io.Writer, texts []string) error {
	width := 1
	for _, text := range texts {
		width = max(width, utf8.RuneCountInString(text))
	}
	if err := writeArrayHeader(w, fmt.Sprint("<U", width), len(texts)); err != nil {
		return err
	}
	for _, text := range texts {
		padded := make([]rune, width)
		copy(padded, []rune(text))
		if err := binary.Write(w, binary.LittleEndian, padded); err != nil {
			return err
		}
	}
	return nil
}
