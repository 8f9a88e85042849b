package browser

import (
	_ "embed"
	"io"

	"linktest/internal/base/version"
	"linktest/pdfreport/internal/pages"
)

//go:embed chapters.html
var chaptersPage string

// WriteChapters writes a page that has only text, tables and figures, and no script.
func WriteChapters(w io.Writer, title string, chapters []pages.Chapter) error {
	layout, err := parseLayout()
	if err == nil {
		layout, err = layout.New("chapters").Parse(chaptersPage)
	}
	if err != nil {
		return err
	}
	return layout.Execute(w, struct {
		Title, Version string
		Chapters       []pages.Chapter
	}{title, version.Number, chapters})
}
