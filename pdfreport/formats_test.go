package pdfreport_test

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg"
	_ "image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "golang.org/x/image/tiff"

	"linktest/internal/base/exit"
	"linktest/pdfreport"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
	"linktest/tests/harness"
)

func decode(t *testing.T, path string) image.Image {
	t.Helper()
	picture, _, err := image.Decode(strings.NewReader(contents(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

// viewed returns page 1 of a PDF as poppler shows it.
func viewed(t *testing.T, path string, dpi int) image.Image {
	t.Helper()
	harness.Need(t, "pdftoppm")
	harness.Run(t, ".", "pdftoppm", "-png", "-singlefile", "-r", fmt.Sprint(dpi), path, path).Want(t, 0)
	return decode(t, path+".png")
}

// difference returns the largest difference in any channel, from 0 to 255, between the
// averages over tiles of two pictures. Tiles forgive another way of smoothing edges.
func difference(a, b image.Image) float64 {
	const tile = 16
	worst := 0.0
	for y := 0; y+tile <= a.Bounds().Dy(); y += tile {
		for x := 0; x+tile <= a.Bounds().Dx(); x += tile {
			var red, green, blue float64
			for i := range tile * tile {
				r1, g1, b1, _ := a.At(x+i%tile, y+i/tile).RGBA()
				r2, g2, b2, _ := b.At(x+i%tile, y+i/tile).RGBA()
				red, green, blue = red+float64(r1)-float64(r2), green+float64(g1)-float64(g2),
					blue+float64(b1)-float64(b2)
			}
			worst = max(worst, math.Abs(red), math.Abs(green), math.Abs(blue))
		}
	}
	return worst / tile / tile / 257
}

func TestEveryFormatShowsTheSamePage(t *testing.T) {
	const dpi = 96
	// One matrix is drawn as rectangles, and the other as an image.
	for _, ranks := range []int{9, 90} {
		run := fabric{ranks: ranks, perHost: 3, noise: 0.1, edit: slowPair(1, 7)}.run()
		draw := func(t *testing.T, extension string) string {
			opt := pdfreport.Options{Title: "Κύπρος (Київ) \\ <&>", DPI: dpi, Pages: []string{"summary"}}
			return write(t, fmt.Sprint("format", ranks, extension), run, opt)
		}
		reference := decode(t, draw(t, ".png"))
		if size := reference.Bounds().Size(); size != image.Pt(794, 1123) {
			t.Errorf("A4 at %d dpi is %v", dpi, size)
		}
		viewers := map[string]func(*testing.T, string) image.Image{
			".JPG": decode, ".tiff": decode,
			".pdf": func(t *testing.T, path string) image.Image { return viewed(t, path, dpi) },
			".eps": func(t *testing.T, path string) image.Image {
				harness.Need(t, "gs")
				harness.Run(t, ".", "gs", "-q", "-dSAFER", "-dEPSCrop", "-sDEVICE=png16m", fmt.Sprint("-r", 3*dpi),
					"-dDownScaleFactor=3", "-o", path+".png", path).Want(t, 0)
				return decode(t, path+".png")
			},
			".svg": func(t *testing.T, path string) image.Image {
				harness.Need(t, "rsvg-convert")
				harness.Run(t, ".", "rsvg-convert", "-o", path+".png", path).Want(t, 0)
				return decode(t, path+".png")
			},
		}
		for extension, view := range viewers {
			t.Run(fmt.Sprint(ranks, extension), func(t *testing.T) {
				if d := difference(reference, view(t, draw(t, extension))); d > 40 {
					t.Errorf("a part of the page differs from the PNG by %.0f levels", d)
				}
			})
		}
	}
}

func TestPDFEmbedsItsFontsAndKeepsItsText(t *testing.T) {
	harness.Need(t, "pdffonts", "pdftotext")
	const title = `Łódź Київ Ελλάς Հայք ქართ (a\b)`
	path := write(t, "fonts.pdf", fabric{ranks: 2}.run(), pdfreport.Options{Title: title + "\n😀"})
	fonts := strings.Split(strings.TrimSpace(harness.Run(t, ".", "pdffonts", path).Want(t, 0).Stdout), "\n")[2:]
	for _, font := range fonts {
		if columns := strings.Fields(font); columns[len(columns)-5] != "yes" {
			t.Errorf("not embedded: %s", font)
		}
	}
	if text := harness.Run(t, ".", "pdftotext", path, "-").Want(t, 0).Stdout; len(fonts) != 2 ||
		!strings.Contains(text, title+" \ufffd") {
		t.Errorf("%d fonts, and the text:\n%s", len(fonts), text)
	}
}

// countPixels counts the pixels of page 1's matrix that are of a colour.
func countPixels(page image.Image, is func(color.RGBA) bool) int {
	size, found := page.Bounds().Size(), 0
	for y := size.Y / 7; y < size.Y/2; y++ {
		for x := size.X / 4; x < size.X*3/4; x++ {
			if is(color.RGBAModel.Convert(page.At(x, y)).(color.RGBA)) {
				found++
			}
		}
	}
	return found
}

func TestOneBadCellAmongSixteenMillionShows(t *testing.T) {
	run := fabric{ranks: 4096, noise: 0.03, edit: func(sweep, from int, c *results.Cell) {
		if slowPair(2000, 1234)(sweep, from, c); from == 777 && c.To == 3001 {
			fail(c, results.Timeout)
		}
	}}.run()
	path := write(t, "4096.pdf", run, pdfreport.Options{})
	if info, err := os.Stat(path); err != nil || info.Size() > 3e6 {
		t.Errorf("the file: %v, %v", info, err)
	}
	page := viewed(t, path, 96)
	slow := countPixels(page, func(c color.RGBA) bool { return c.R > 200 && c.G > 180 && c.B < 80 })
	failed := countPixels(page, func(c color.RGBA) bool { return c.R > 190 && c.G < 60 && c.B < 70 })
	if slow == 0 || slow > 9 || failed == 0 || failed > 9 {
		t.Errorf("%d pixels show the slow cell, and %d the failed one", slow, failed)
	}
	checkLayout(t, path, sheet.A4Width, sheet.A4Height)
}

func TestImagesRecordTheirResolution(t *testing.T) {
	argv := []string{"/usr/bin/python3", "-c", `import sys, PIL.Image
for path in sys.argv[1:]: print(*(round(float(n)) for n in PIL.Image.open(path).info["dpi"]))`}
	if harness.Command(t, ".", argv...).Run() != nil {
		harness.Lack(t, "python3-pil")
	}
	for _, name := range []string{"dpi.png", "dpi.jpg", "dpi.tif"} {
		argv = append(argv, write(t, name, fabric{ranks: 2}.run(), pdfreport.Options{DPI: 80}))
	}
	if got := harness.Run(t, ".", argv...).Want(t, 0).Stdout; got != strings.Repeat("80 80\n", 3) {
		t.Errorf("resolutions:\n%s", got)
	}
}

func TestAnImageHasItsPagesSideBySide(t *testing.T) {
	run := fabric{ranks: 4, noise: 0.1}.run()
	path := write(t, "two-pages.png", run, pdfreport.Options{DPI: 72, Pages: []string{"summary", "deviation"}})
	if size := decode(t, path).Bounds().Size(); size != image.Pt(1191, 842) {
		t.Errorf("two pages at 72 dpi are %v", size)
	}
}

func TestAFailureLeavesTheOldFile(t *testing.T) {
	unreadable := errors.New("unreadable")
	// HTML reads the cells a second time, while it writes the file.
	for name, reads := range map[string]int{"report.pdf": 0, "report.html": 1} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte("old"), 0o644); err != nil {
			t.Fatal(err)
		}
		run := fabric{ranks: 40}.run()
		cells := run.Cells
		run.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
			if from == 20 {
				if reads--; reads < 0 {
					return nil, unreadable
				}
			}
			return cells(dst, sweep, from)
		}
		if err := pdfreport.Write(path, run, pdfreport.Options{}); !errors.Is(err, unreadable) {
			t.Errorf("%s: %v", name, err)
		}
		files, _ := os.ReadDir(dir)
		if old, _ := os.ReadFile(path); string(old) != "old" || len(files) != 1 {
			t.Errorf("%s has %d bytes, among %d files", name, len(old), len(files))
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, opt := range map[string]pdfreport.Options{
		"no sweep 3":              {Sweep: new(3)},
		"has no topology":         {Order: "switch"},
		"nothing to show":         {Pages: []string{"scaling"}},
		"lower the resolution":    {DPI: 1200, Pages: []string{"all"}},
		"between 1e-15 and 1e9":   {MinTime: math.NaN()},
		"less than its upper end": {MaskLow: 2, MaskHigh: 1},
	} {
		err := pdfreport.Write(filepath.Join(t.TempDir(), "r.png"), fabric{ranks: 2}.run(), opt)
		if exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if pdfreport.CheckFormat("r.doc") == nil || pdfreport.CheckFormat("pdf") == nil ||
		pdfreport.CheckFormat("a.b/r.HTML") != nil {
		t.Error("CheckFormat does not go by the extension")
	}
}
