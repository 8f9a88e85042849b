package export

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"linktest/internal/facts/load"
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
	_, err := w.Write(append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))),
		header...))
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
	for r, err := range s.rows(func(int) bool { return true }) {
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

// matrices returns those of an archive.
func (s selection) matrices() []matrix {
	all := []matrix{
		means(),
		seconds("stddev_s", func(c *results.Cell) float64 { return c.StdDev }),
		seconds("min_s", func(c *results.Cell) float64 { return c.Min }),
		seconds("max_s", func(c *results.Cell) float64 { return c.Max }),
		{"samples", "<i4", func(b []byte, c *results.Cell) []byte {
			return binary.LittleEndian.AppendUint32(b, uint32(c.Samples))
		}},
		{"status", "|u1", func(b []byte, c *results.Cell) []byte { return append(b, byte(c.Status)) }},
	}
	if !slices.ContainsFunc(s.sweeps, func(sweep int) bool { return s.Sweeps[sweep].Tails }) {
		return all
	}
	for _, p := range load.Percentiles {
		all = append(all, seconds(p.Key+"_s", func(c *results.Cell) float64 { return c.Quantile(p.Share) }))
	}
	return all
}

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
	for _, m := range s.matrices() {
		add(m.name, func(w io.Writer) error { return m.write(w, s, len(s.sweeps), len(s.Ranks), len(s.Ranks)) })
	}
	var hosts, modes, kernels, patterns, besides []string
	var sizes, streams []int64
	for _, rank := range s.Ranks {
		hosts = append(hosts, rank.Host)
	}
	for _, i := range s.sweeps {
		sweep := &s.Sweeps[i]
		modes, kernels = append(modes, sweep.Mode), append(kernels, string(sweep.Kernel))
		sizes = append(sizes, sweep.MessageBytes)
		patterns, besides = append(patterns, sweep.Pattern.String()), append(besides, string(sweep.Beside))
		streams = append(streams, int64(max(sweep.Streams, 1)))
	}
	add("hosts", func(w io.Writer) error { return writeTexts(w, hosts) })
	add("mode", func(w io.Writer) error { return writeTexts(w, modes) })
	add("kernel", func(w io.Writer) error { return writeTexts(w, kernels) })
	add("message_bytes", func(w io.Writer) error { return writeIntegers(w, sizes) })
	add("pattern", func(w io.Writer) error { return writeTexts(w, patterns) })
	add("beside", func(w io.Writer) error { return writeTexts(w, besides) })
	add("streams", func(w io.Writer) error { return writeIntegers(w, streams) })
	if err != nil {
		return err
	}
	return archive.Close()
}

func writeIntegers(w io.Writer, values []int64) error {
	if err := writeArrayHeader(w, "<i8", len(values)); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, values)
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
