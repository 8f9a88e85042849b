package browser

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"

	"linktest/diagnose"
	"linktest/pdfreport/internal/pages"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
)

var (
	//go:embed page.html
	page string
	//go:embed cells.js
	cellsScript string
	//go:embed view.js
	viewScript string
)

// maxSide is the most blocks a side that a browser keeps smooth. The sweep of
// page 1 gets so many, and the others share as many cells again.
const maxSide = 4096

// maxFindings is how many findings the page lists.
const maxFindings = 50

// content is all that differs from report to report. The script puts it on the
// page as text, so nothing from a run is ever parsed as HTML.
type content struct {
	Title, Date  string
	Notices      []string
	Verdict      *diagnose.Result
	VerdictColor string
	MoreFindings int

	Count                int      // of ranks
	Hosts                []string // in order of position
	Ranks, HostOf, Cores []byte   // streams, by position
	Causes               []string
	Palette              []string // 254 shades, then the colour of a failure
	Origin               float64
	FirstValue           int

	Sweep  int // the one to show first
	Sweeps []*matrix
	Pages  []string // data URLs
}

// Write reads the cells of every sweep once more, and writes the page.
func Write(r *pages.Report, d sheet.Document, w io.Writer) error {
	c := describe(r)
	for i, s := range r.Sweeps {
		side := maxSide
		if i != r.Sweep {
			side = max(int(maxSide/math.Sqrt(float64(len(r.Sweeps)-1))), 1)
		}
		m, err := readMatrix(r, s, side)
		if err != nil {
			return err
		}
		c.Sweeps = append(c.Sweeps, m)
	}
	for _, p := range d.Pages {
		var svg bytes.Buffer
		if err := (sheet.Document{Title: d.Title, Pages: []*sheet.Page{p}}).SVG(&svg); err != nil {
			return err
		}
		c.Pages = append(c.Pages, "data:image/svg+xml;base64,"+base64.StdEncoding.EncodeToString(svg.Bytes()))
	}
	// The encoder escapes < and >, so no text can end the script element.
	_, err := fmt.Fprint(w, page, `<script id="content" type="application/json">`)
	err = cmp.Or(err, json.NewEncoder(w).Encode(c))
	_, endErr := fmt.Fprint(w, "</script>\n<script>\n", cellsScript, viewScript, "</script>\n")
	return cmp.Or(err, endErr)
}

func describe(r *pages.Report) *content {
	c := &content{
		Title: r.Title, Date: r.Date(), Notices: r.Notices(), Count: len(r.Run.Ranks), Hosts: r.Names.Hosts,
		Origin: origin, FirstValue: firstValue, Sweep: r.Sweep,
	}
	if r.Verdict != nil {
		verdict := *r.Verdict
		verdict.Findings = verdict.Findings[:min(len(verdict.Findings), maxFindings)]
		c.Verdict, c.MoreFindings = &verdict, len(r.Verdict.Findings)-len(verdict.Findings)
		c.VerdictColor = sheet.Hex(pages.VerdictColor(verdict.Verdict))
	}
	hosts, cores := make([]int32, c.Count), make([]int32, c.Count)
	for position, rank := range r.Layout.Ranks {
		hosts[position], cores[position] = r.Layout.HostOf[rank], int32(r.Run.Ranks[rank].Core)
	}
	c.Ranks, c.HostOf, c.Cores = pack(r.Layout.Ranks), pack(hosts), pack(cores)
	for cause := range results.Cause(firstValue) {
		c.Causes = append(c.Causes, cause.String())
	}
	const shades = 254
	for i := range shades {
		c.Palette = append(c.Palette, sheet.Hex(r.MatrixMap(float64(i)/(shades-1))))
	}
	c.Palette = append(c.Palette, sheet.Hex(r.MatrixMap.Alarm()))
	return c
}
