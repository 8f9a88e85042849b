package browser

import (
	"math"

	"linktest/diagnose"
	"linktest/internal/base/units"
	"linktest/pdfreport/internal/pages"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// maxSide is the most blocks a side that a browser keeps smooth. The sweep of
// page 1 gets so many, and the others share as many cells again.
const maxSide = 4096

// content is what the scripts know of a run. They count ranks by their position along an axis.
type content struct {
	Count                int // of ranks
	Hosts                hosts
	Ranks, HostOf, Cores []byte // streams, by position
	Causes               []string
	Palette              []string // 254 shades, then the colour of a failure
	Origin               float64
	FirstValue           int

	Threshold float64 // the factor by which a time must have grown to matter
	Healthy   bool
	Units     units.Style

	Sweep    int // the one to show first
	Sweeps   []*matrix
	Findings []mark
	Parts    map[string]*mark // switches, their ports and adapters, by lower-case name
}

// hosts has each kind of name, in order of position.
type hosts struct {
	Shown, Full, Node []string
	Label, Narrow     []string // for an axis
}

func readContent(r *pages.Report) (*content, error) {
	c := &content{Count: len(r.Run.Ranks), Origin: origin, FirstValue: firstValue, Sweep: r.Sweep}
	c.Findings, c.Parts = []mark{}, parts(r)
	for i := 0; r.Verdict != nil && i < len(r.Verdict.Findings); i++ {
		c.Findings = append(c.Findings, markOf(r, &r.Verdict.Findings[i]))
	}
	c.Threshold = survey.Threshold(r.Run, r.Verdict)
	c.Healthy = r.Verdict != nil && r.Verdict.Verdict == diagnose.Healthy
	c.Units = r.Units()
	c.addRanks(r)
	for cause := range results.Cause(firstValue) {
		c.Causes = append(c.Causes, cause.String())
	}
	const shades = 254
	for i := range shades {
		c.Palette = append(c.Palette, sheet.Hex(r.MatrixMap(float64(i)/(shades-1))))
	}
	c.Palette = append(c.Palette, sheet.Hex(r.MatrixMap.Alarm()))
	for i, s := range r.Sweeps {
		side := maxSide
		if i != r.Sweep {
			side = max(int(maxSide/math.Sqrt(float64(len(r.Sweeps)-1))), 1)
		}
		m, err := readMatrix(r, s, side)
		if err != nil {
			return nil, err
		}
		c.Sweeps = append(c.Sweeps, m)
	}
	return c, nil
}

func (c *content) addRanks(r *pages.Report) {
	c.Hosts = hosts{Shown: r.Names.Hosts, Full: r.Layout.Hosts}
	c.Hosts.Label, c.Hosts.Narrow = r.Names.Labels()
	for host := range r.Layout.Hosts {
		c.Hosts.Node = append(c.Hosts.Node, r.Node(int32(host)))
	}
	hostOf, cores := make([]int32, c.Count), make([]int32, c.Count)
	for position, rank := range r.Layout.Ranks {
		hostOf[position], cores[position] = r.Layout.HostOf[rank], int32(r.Run.Ranks[rank].Core)
	}
	c.Ranks, c.HostOf, c.Cores = pack(r.Layout.Ranks), pack(hostOf), pack(cores)
}
