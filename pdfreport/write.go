package pdfreport

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"linktest/internal/base/exit"
	"linktest/internal/base/keep"
	"linktest/internal/base/version"
	"linktest/pdfreport/internal/browser"
	"linktest/pdfreport/internal/pages"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
)

// format is a kind of file.
type format struct {
	paged bool                                  // it has more than page 1 by default
	write func(sheet.Document, io.Writer) error // nil for a web page, which has no sheets
}

// formats are named as their extensions, without the dot.
var formats = map[string]format{
	"pdf":  {paged: true, write: sheet.Document.PDF},
	"html": {},
	"htm":  {},
	"png":  {write: sheet.Document.PNG},
	"svg":  {write: sheet.Document.SVG},
	"eps":  {write: sheet.Document.EPS},
	"jpg":  {write: sheet.Document.JPEG},
	"jpeg": {write: sheet.Document.JPEG},
	"tif":  {write: sheet.Document.TIFF},
	"tiff": {write: sheet.Document.TIFF},
}

func formatOf(path string) (format, error) {
	f, known := formats[strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))]
	if !known {
		return f, refusef(ErrFormat,
			"%q: the name of a report must end in .pdf, .html, .png, .svg, .eps, .jpg or .tiff", path)
	}
	return f, nil
}

// CheckFormat refuses a path whose extension names no format that [Write] knows.
func CheckFormat(path string) error {
	_, err := formatOf(path)
	return err
}

// Write draws the report of a run into one file, in the format that the path's
// extension names. It replaces the file whole or not at all, but never a result file.
func Write(path string, run *results.Run, opt Options) error {
	f, err := formatOf(path)
	if err != nil {
		return err
	}
	return f.draw(run, &opt, path, func(write func(io.Writer) error) error { return replace(path, write) })
}

// Render is [Write] to a stream. The format is "pdf", "html", "png", "svg", "eps", "jpeg" or "tiff".
// After an error, w may have got a part of the report.
func Render(w io.Writer, format string, run *results.Run, opt Options) error {
	f, known := formats[strings.ToLower(format)]
	if !known {
		return refusef(ErrFormat, "a report is pdf, html, png, svg, eps, jpeg or tiff, not %q", format)
	}
	return f.draw(run, &opt, "the report", func(write func(io.Writer) error) error { return buffered(w, write) })
}

// draw reads a run and lays it out. Deliver then calls write with the place that has this name.
func (f format) draw(run *results.Run, opt *Options, name string,
	deliver func(write func(io.Writer) error) error) error {
	if err := opt.Check(); err != nil {
		return err
	}
	start := time.Now()
	done := func(stage string) {
		if opt.Stage != nil {
			opt.Stage(stage, time.Since(start))
		}
		start = time.Now()
	}
	report, err := opt.report(run)
	if err != nil {
		return err
	}
	topics := opt.topics(f, report)
	if err := report.Read(topics, f.write == nil); err != nil {
		return exit.With(exit.Usage, err)
	}
	done("read the cells")

	write, err := f.layOut(report, topics, opt)
	if err != nil {
		return err
	}
	done("lay out the pages")

	err = deliver(write)
	if errors.Is(err, sheet.ErrTooLarge) {
		return refuse(ErrOptions, err)
	} else if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	done("write the file")
	return nil
}

// layOut arranges a report that was read, and returns the function that writes it.
func (f format) layOut(report *pages.Report, topics []string, opt *Options) (func(io.Writer) error, error) {
	if f.write == nil {
		chapters := report.Chapters(topics)
		return func(w io.Writer) error { return browser.Write(w, report, chapters) }, nil
	}
	document := sheet.Document{
		Title: report.Title, Creator: "linktest " + version.Number, Date: report.Run.Written,
		Pages: report.Draw(topics), DPI: cmp.Or(opt.DPI, defaultDPI),
	}
	if len(document.Pages) == 0 {
		return nil, refusef(ErrEmpty, "this result has nothing to show under %s", strings.Join(topics, ", "))
	}
	if lacking := document.Lacking(); lacking != "" && opt.Warn != nil {
		opt.Warn(fmt.Sprintf("the report's font lacks the characters %.20q, which show as \ufffd; "+
			"an HTML report has the browser's fonts", lacking))
	}
	return func(w io.Writer) error { return f.write(document, w) }, nil
}

func replace(path string, write func(io.Writer) error) error {
	return keep.Replace(path, func(file *os.File) error { return buffered(file, write) })
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriter(w)
	return cmp.Or(write(buffer), buffer.Flush())
}
