package pdfreport_test

import (
	"cmp"
	"encoding/xml"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linktest/pdfreport"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
	"linktest/tests/harness"
)

var keep = flag.String("keep", "", "a folder in which to leave the example reports, to look at them")

// write draws a report, and returns its path.
func write(t *testing.T, name string, run *results.Run, opt pdfreport.Options) string {
	t.Helper()
	path := filepath.Join(cmp.Or(*keep, t.TempDir()), name)
	if err := pdfreport.Write(path, run, opt); err != nil {
		t.Fatal(err)
	}
	return path
}

func contents(t *testing.T, path string) string {
	t.Helper()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(file)
}

// printed returns the text of a report in the order in which it was drawn, with a blank between its pieces.
func printed(t *testing.T, run *results.Run, opt pdfreport.Options) string {
	t.Helper()
	if opt.Pages == nil {
		opt.Pages = []string{"all"}
	}
	var svg struct {
		Texts []string `xml:"g>g>text"`
	}
	if err := xml.Unmarshal([]byte(contents(t, write(t, "text.svg", run, opt))), &svg); err != nil {
		t.Fatal(err)
	}
	return strings.Join(svg.Texts, " ")
}

func TestExamplesSayWhatHappened(t *testing.T) {
	for _, e := range examples() {
		t.Run(e.name, func(t *testing.T) {
			var opt pdfreport.Options
			run := e.make(&opt)
			text := printed(t, run, opt)
			for _, want := range e.want {
				if !strings.Contains(text, want) {
					t.Errorf("the report lacks %q", want)
				}
			}
			for _, stray := range []string{"NaN", "Inf", "n/a", "%!", "\ufffd"} {
				if strings.Contains(text, stray) {
					t.Errorf("the report holds %q", stray)
				}
			}
			if t.Failed() {
				t.Log(text)
			}
		})
	}
}

type word struct {
	Text   string  `xml:",chardata"`
	Left   float64 `xml:"xMin,attr"`
	Top    float64 `xml:"yMin,attr"`
	Right  float64 `xml:"xMax,attr"`
	Bottom float64 `xml:"yMax,attr"`
}

// checkLayout has poppler measure every word of a PDF.
func checkLayout(t *testing.T, path string, width, height float64) {
	t.Helper()
	const margin, slack = 20, 0.5
	out := harness.Run(t, ".", "pdftotext", "-bbox", path, "-").Want(t, 0)
	if out.Stderr != "" {
		t.Errorf("poppler complains: %s", out.Stderr)
	}
	var file struct {
		Pages []struct {
			Width  float64 `xml:"width,attr"`
			Height float64 `xml:"height,attr"`
			Words  []word  `xml:"word"`
		} `xml:"body>doc>page"`
	}
	if err := xml.Unmarshal([]byte(out.Stdout), &file); err != nil || len(file.Pages) == 0 {
		t.Fatalf("%d pages, %v", len(file.Pages), err)
	}
	for number, page := range file.Pages {
		if math.Hypot(page.Width-width, page.Height-height) > 2 || len(page.Words) < 20 {
			t.Errorf("page %d is %g by %g, with %d words", number+1, page.Width, page.Height, len(page.Words))
		}
		for i, a := range page.Words {
			if a.Left < margin || a.Top < margin || a.Right > page.Width-margin || a.Bottom > page.Height-margin {
				t.Errorf("page %d: %v is in the margin", number+1, a)
			}
			for _, b := range page.Words[:i] {
				if min(a.Right, b.Right)-max(a.Left, b.Left) > slack &&
					min(a.Bottom, b.Bottom)-max(a.Top, b.Top) > slack {
					t.Errorf("page %d: %v overlaps %v", number+1, a, b)
				}
			}
		}
	}
}

func TestNothingOverlapsOrLeavesThePage(t *testing.T) {
	harness.Need(t, "pdftotext")
	for _, e := range examples() {
		t.Run(e.name, func(t *testing.T) {
			var opt pdfreport.Options
			run := e.make(&opt)
			opt.Pages = []string{"all"}
			checkLayout(t, write(t, e.name+".pdf", run, opt), sheet.A4Width, sheet.A4Height)
		})
	}
}
