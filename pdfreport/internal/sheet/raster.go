package sheet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"slices"

	"golang.org/x/image/tiff"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
)

// maxPixels admits one page at 1,200 dpi, which takes about 1 GiB to draw.
const maxPixels = 140e6

// ErrTooLarge says that an image would have more pixels than are drawn.
var ErrTooLarge = fmt.Errorf("the image would have more than %.0f million pixels; "+
	"lower the resolution or choose fewer pages", maxPixels/1e6)

// Go's encoders record no resolution, or a fixed one. Each of these three adds
// the true one, so that the image prints as A4.

// PNG writes the pages side by side.
func (d Document) PNG(w io.Writer) error {
	return d.encode(w, png.Encode, func(file []byte) []byte {
		const afterHeader, metresPerInch = 33, 0.0254
		perMetre := binary.BigEndian.AppendUint32(nil, uint32(math.Round(float64(d.DPI)/metresPerInch)))
		chunk := slices.Concat([]byte("\x00\x00\x00\x09pHYs"), perMetre, perMetre, []byte{1})
		return slices.Insert(file, afterHeader, binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))...)
	})
}

// JPEG writes the pages side by side.
func (d Document) JPEG(w io.Writer) error {
	encode := func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, &jpeg.Options{Quality: 95}) }
	return d.encode(w, encode, func(file []byte) []byte {
		const afterStart = 2
		dpi := binary.BigEndian.AppendUint16(nil, uint16(d.DPI))
		return slices.Insert(file, afterStart,
			slices.Concat([]byte("\xff\xe0\x00\x10JFIF\x00\x01\x01\x01"), dpi, dpi, []byte{0, 0})...)
	})
}

// TIFF writes the pages side by side.
func (d Document) TIFF(w io.Writer) error {
	encode := func(w io.Writer, m image.Image) error {
		return tiff.Encode(w, m, &tiff.Options{Compression: tiff.Deflate})
	}
	fractions := func(dpi int) []byte {
		return bytes.Repeat(append(binary.LittleEndian.AppendUint32(nil, uint32(dpi)), 1, 0, 0, 0), 2)
	}
	return d.encode(w, encode, func(file []byte) []byte {
		if rest, found := bytes.CutSuffix(file, fractions(72)); found {
			return append(rest, fractions(d.DPI)...)
		}
		return file
	})
}

func (d Document) encode(w io.Writer, encode func(io.Writer, image.Image) error,
	addResolution func(file []byte) []byte) error {
	tiles := tile(len(d.Pages))
	width, height := tiles.size()
	zoom := float64(d.DPI) / vg.Inch.Points()
	if width*zoom*height*zoom > maxPixels {
		return ErrTooLarge
	}
	canvas := vgimg.NewWith(vgimg.UseWH(vg.Length(width), vg.Length(height)), vgimg.UseDPI(d.DPI))
	for i, page := range d.Pages {
		page.replay(rasterDevice{canvas, tiles.origin(i), zoom})
	}
	var file bytes.Buffer
	if err := encode(&file, canvas.Image()); err != nil {
		return err
	}
	_, err := w.Write(addResolution(file.Bytes()))
	return err
}

// rasterDevice draws one page on gonum/plot's image canvas.
type rasterDevice struct {
	*vgimg.Canvas
	origin Point
	zoom   float64 // pixels per point
}

func (d rasterDevice) point(p Point) vg.Point {
	height := float64(d.Image().Bounds().Dy()) / d.zoom
	return vg.Point{X: vg.Length(d.origin.X + p.X), Y: vg.Length(height - d.origin.Y - p.Y)}
}

func (d rasterDevice) shape(s shape) {
	var path vg.Path
	path.Move(d.point(s.points[0]))
	for _, p := range s.points[1:] {
		path.Line(d.point(p))
	}
	if s.closed {
		path.Close()
	}
	d.SetColor(s.pen.Color)
	if s.pen.Width == 0 {
		d.Fill(path)
		return
	}
	var pattern []vg.Length
	if s.pen.Dashed {
		pattern = []vg.Length{dash, dash}
	}
	d.SetLineDash(pattern, 0)
	d.SetLineWidth(vg.Length(s.pen.Width))
	d.Stroke(path)
}

func (d rasterDevice) label(l label) {
	var path vg.Path
	m := l.matrix()
	line, _ := l.glyphs(l.text)
	for _, g := range line {
		place := func(p Point) vg.Point {
			p.X += float64(g.offset)
			return d.point(Point{m[0]*p.X + m[2]*p.Y + m[4], m[1]*p.X + m[3]*p.Y + m[5]})
		}
		l.outline(g.index, func(operator byte, points ...Point) {
			switch operator {
			case 'M':
				path.Move(place(points[0]))
			case 'L':
				path.Line(place(points[0]))
			default:
				path.CubeTo(place(points[0]), place(points[1]), place(points[2]))
			}
		})
	}
	d.SetColor(l.Color)
	d.Fill(path)
}

// picture sets whole pixels, because the canvas would smooth an image.
func (d rasterDevice) picture(p picture) {
	pixel := func(points float64) int { return int(math.Round(points * d.zoom)) }
	area := image.Rect(pixel(d.origin.X+p.box.X), pixel(d.origin.Y+p.box.Y),
		pixel(d.origin.X+p.box.Right()), pixel(d.origin.Y+p.box.Bottom()))
	draw.Draw(d.Image(), area, p.resized(area.Dx(), area.Dy()), image.Point{}, draw.Src)
}
