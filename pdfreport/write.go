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
	paged       bool // it has pages of its own
	interactive bool // it shows the cells of every sweep, whatever the pages
	write       func(*pages.Report, sheet.Document, io.Writer) error
}

func formatOf(path string) (format, error) {
	drawn := func(write func(sheet.Document, io.Writer) error) format {
		return format{write: func(_ *pages.Report, d sheet.Document, w io.Writer) error { return write(d, w) }}
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".pdf":
		return format{paged: true, write: drawn(sheet.Document.PDF).write}, nil
	case ".html", ".htm":
		return format{paged: true, interactive: true, write: browser.Write}, nil
	case ".png":
		return drawn(sheet.Document.PNG), nil
	case ".svg":
		return drawn(sheet.Document.SVG), nil
	case ".eps":
		return drawn(sheet.Document.EPS), nil
	case ".jpg", ".jpeg":
		return drawn(sheet.Document.JPEG), nil
	case ".tif", ".tiff":
		return drawn(sheet.Document.TIFF), nil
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
	if err := report.Read(topics, f.interactive); err != nil {
		return exit.With(exit.Usage, err)
	}
	done("read the cells")

	document := sheet.Document{
		Title: report.Title, Creator: "linktest " + version.Number, Date: run.Written,
		Pages: report.Draw(topics), DPI: cmp.Or(opt.DPI, defaultDPI),
	}
	if len(document.Pages) == 0 {
		return exit.Usagef("this result has nothing to show under %s", strings.Join(topics, ", "))
	}
	done("lay out the pages")

	err = replace(path, func(w io.Writer) error { return f.write(report, document, w) })
	if errors.Is(err, sheet.ErrTooLarge) {
		return exit.With(exit.Usage, err)
	} else if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	done("write the file")
	return nil
}

func replace(path string, write func(io.Writer) error) error {
	return keep.Replace(path, func(file *os.File) error {
		buffer := bufio.NewWriter(file)
		return cmp.Or(write(buffer), buffer.Flush())
	})
}
