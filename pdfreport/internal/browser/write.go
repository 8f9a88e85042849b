package browser

import (
	"cmp"
	"embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"linktest/diagnose"
	"linktest/internal/base/version"
	"linktest/pdfreport/internal/pages"
	"linktest/views"
)

//go:embed page.html page.css *.js
var files embed.FS

// page is what the template sets out. It escapes all that comes from a run.
type page struct {
	*pages.Report
	Version  string
	Culprits string // of all faults, as a host list
	Findings []finding
	Topology []pages.Block
	Chapters []pages.Chapter
	Content  *content
}

func parseLayout() (*template.Template, error) {
	return template.New("page.html").Funcs(template.FuncMap{
		"style":  func(name string) (template.CSS, error) { return embedded[template.CSS](name) },
		"script": func(name string) (template.JS, error) { return embedded[template.JS](name) },
		"svg":    svg,
		"join":   strings.Join,
	}).ParseFS(files, "page.html")
}

// Write reads the cells of every sweep once more, and writes the page.
func Write(w io.Writer, r *pages.Report, chapters []pages.Chapter) error {
	layout, err := parseLayout()
	if err != nil {
		return err
	}
	p := page{Report: r, Version: version.Number, Chapters: chapters}
	if p.Content, err = readContent(r); err != nil {
		return err
	}
	if v := r.Verdict; v != nil {
		p.Culprits, p.Findings, p.Topology = r.HostList(pages.Faults(v)...), findings(r), r.Topology(pages.AllFindings)
	}
	return execute(layout, w, p)
}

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
	return execute(layout, w, struct {
		Title, Version string
		Chapters       []pages.Chapter
	}{title, version.Number, chapters})
}

// execute writes a page as UTF-8, whatever bytes the names in it have.
func execute(layout *template.Template, w io.Writer, data any) error {
	valid := transform.NewWriter(w, runes.ReplaceIllFormed())
	return cmp.Or(layout.Execute(valid, data), valid.Close())
}

func embedded[T ~string](name string) (T, error) {
	text, err := files.ReadFile(name)
	return T(text), err
}

func svg(f *pages.Figure) (template.HTML, error) {
	var text strings.Builder
	err := f.Page.Inline(&text, f.Box)
	return template.HTML(text.String()), err // Inline escapes its text
}

// finding is a finding as the page lists it.
type finding struct {
	*diagnose.Finding
	Number   int
	Label    string
	Standing []string
	HostList string
	Open     bool          // its details show from the start
	Marks    bool          // choosing it changes the matrix or the topology
	Topology []pages.Block // with its part alone marked
}

func findings(r *pages.Report) []finding {
	const (
		opened = 3   // more would push the matrix far down
		drawn  = 100 // a drawing of a large topology takes 50 kB
	)
	var all []finding
	for i := range r.Verdict.Findings {
		f := &r.Verdict.Findings[i]
		item := finding{Finding: f, Number: i + 1, Standing: pages.Standing(f), HostList: r.HostList(*f)}
		item.Label = views.Label(*f)
		item.Open = i < opened && f.Severity != diagnose.Note
		if i < drawn && len(slices.Concat(f.Hosts, f.Switches, f.Ports)) > 0 {
			item.Topology = r.Topology(i)
		}
		item.Marks = len(f.Ranks)+len(f.Pairs)+len(item.Topology) > 0 || f.Sweep >= 0
		all = append(all, item)
	}
	return all
}
