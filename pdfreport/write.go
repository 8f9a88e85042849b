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

	"linktest/internal/exit"
	"linktest/internal/keep"
	"linktest/internal/version"
	"linktest/pdfreport/internal/browser"
	"linktest/pdfreport/internal/pages"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
)

// format is a kind of file.
type format struct {
	paged bool                                  // it has all topics by default
	write func(sheet.Document, io.Writer) error // nil for a web page, which has no sheets
}

func formatOf(path string) (format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".pdf":
		return format{paged: true, write: sheet.Document.PDF}, nil
	case ".html", ".htm":
		return format{paged: true}, nil
	case ".png":
		return format{write: sheet.Document.PNG}, nil
	case ".svg":
		return format{write: sheet.Document.SVG}, nil
	case ".eps":
		return format{write: sheet.Document.EPS}, nil
	case ".jpg", ".jpeg":
		return format{write: sheet.Document.JPEG}, nil
	case ".tif", ".tiff":
		return format{write: sheet.Document.TIFF}, nil
	}
	return format{}, exit.Usagef("%q: the name of a report must end in .pdf, .html, .png, .svg, .eps, .jpg or .tiff", path)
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
	if err := cmp.Or(err, opt.Check()); err != nil {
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
	topics := opt.topics(f)
	if err := report.Read(topics, f.write == nil); err != nil {
		return exit.With(exit.Usage, err)
	}
	done("read the cells")

	write, err := f.layOut(report, topics, &opt)
	if err != nil {
		return err
	}
	done("lay out the pages")

	err = replace(path, write)
	if errors.Is(err, sheet.ErrTooLarge) {
		return exit.With(exit.Usage, err)
	} else if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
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
	if len(opt.Pages) == 0 {
		topics = report.Telling(topics)
	}
	document := sheet.Document{
		Title: report.Title, Creator: "linktest " + version.Number, Date: report.Run.Written,
		Pages: report.Draw(topics), DPI: cmp.Or(opt.DPI, defaultDPI),
	}
	if len(document.Pages) == 0 {
		return nil, exit.Usagef("this result has nothing to show under %s", strings.Join(topics, ", "))
	}
	return func(w io.Writer) error { return f.write(document, w) }, nil
}

func replace(path string, write func(io.Writer) error) error {
	return keep.Replace(path, func(file *os.File) error {
		buffer := bufio.NewWriter(file)
		return cmp.Or(write(buffer), buffer.Flush())
	})
}
