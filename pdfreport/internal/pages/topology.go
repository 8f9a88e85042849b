package pages

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

const (
	maxAbreast   = 12 // switches of a level; more would leave no room for their names
	maxLevels    = 5
	levelPitch   = 50
	switchHeight = 14
	hostsHeight  = 62
	blamedWidth  = 1.6 // of a link
)

// tiers returns the switches of each level that has any, leaves first, by name.
func (r *Report) tiers() [][]*diagnose.Switch {
	var tiers [maxLevels][]*diagnose.Switch
	for i := range r.Verdict.Switches {
		s := &r.Verdict.Switches[i]
		level := min(max(s.Level, 0), maxLevels-1)
		tiers[level] = append(tiers[level], s)
	}
	for _, tier := range tiers {
		slices.SortFunc(tier, byName)
	}
	return slices.DeleteFunc(tiers[:], func(tier []*diagnose.Switch) bool { return len(tier) == 0 })
}

func byName(a, b *diagnose.Switch) int { return survey.CompareNames(a.Name, b.Name) }

func (r *Report) topologyHeight() float64 {
	levels := len(r.tiers())
	if levels == 0 {
		return 0
	}
	return float64(levels-1)*levelPitch + switchHeight + hostsHeight + 14
}

// blame says which finding, by its index, names a part of the topology first.
type blame struct {
	hosts, switches, uplinks map[string]int
	cables                   map[[2]string]int // by the names at both ends, in both orders
	near                     map[string]bool   // switches that a finding is on or at
}

// AllFindings stands for the index of a finding where none is singled out.
const AllFindings = -1

func blameOf(findings []diagnose.Finding, only int) blame {
	bl := blame{map[string]int{}, map[string]int{}, map[string]int{}, map[[2]string]int{}, map[string]bool{}}
	for i, f := range slices.Backward(findings) {
		if i != only && (only != AllFindings || !accuses(&f)) {
			continue
		}
		for _, host := range f.Hosts {
			bl.hosts[host] = i
		}
		for _, port := range f.Ports {
			bl.near[port[:max(strings.LastIndex(port, ":"), 0)]] = true
		}
		// A part that carries no data is of the kind unreachable, whatever it is.
		part, _, _ := strings.Cut(f.ID, ":")
		if ends := f.Switches; part == "cable" && len(ends) == 2 {
			bl.near[ends[0]], bl.near[ends[1]] = true, true
			bl.cables[[2]string{ends[0], ends[1]}], bl.cables[[2]string{ends[1], ends[0]}] = i, i
			continue
		}
		for _, name := range f.Switches {
			bl.near[name] = true
			if part == "uplink" || f.Kind == diagnose.KindUplink || f.Kind == diagnose.KindCongestion {
				bl.uplinks[name] = i
			} else {
				bl.switches[name] = i
			}
		}
	}
	return bl
}

// fabricDrawing is a topology on its way to a page.
type fabricDrawing struct {
	*book
	blame
	findings []diagnose.Finding
	above    map[string]bool      // the parents of switches with a culprit
	boxes    map[string]sheet.Box // of the switches that are shown
	spots    map[int]sheet.Point  // where the number of a finding goes
}

// topology draws the switches by level with their hosts, and the culprits among them.
func (b *book) topology(only int) {
	tiers, findings := b.tiers(), b.Verdict.Findings
	if len(tiers) == 0 {
		return
	}
	d := fabricDrawing{b, blameOf(findings, only), findings, map[string]bool{}, map[string]sheet.Box{},
		map[int]sheet.Point{}}
	note := "Switches by level, and below each leaf its hosts."
	if slices.ContainsFunc(b.Verdict.Switches, func(s diagnose.Switch) bool { return s.Inferred }) {
		note = "No topology was given, so these groups of hosts are inferred from the times; " +
			"they need not be real switches."
	}
	if b.discovered() {
		note = "The routers and cables that traced flows crossed, and below each leaf its hosts. " +
			"A dashed cable let no probe through."
	}
	hidden := 0
	for level, tier := range tiers {
		tiers[level] = d.choose(tier)
		hidden += len(tier) - len(tiers[level])
	}
	if hidden > 0 {
		note += fmt.Sprintf(" Of %s switches, %s are left out; those with a culprit are kept first.",
			count(len(b.Verdict.Switches)), count(hidden))
	}
	b.section("On the topology", note, b.topologyHeight())
	area := b.take(b.topologyHeight())
	for level, tier := range tiers {
		pitch := width / float64(len(tier))
		for i, s := range tier {
			w := min(pitch-4, 110)
			d.boxes[s.Name] = sheet.Box{X: left + (float64(i)+0.5)*pitch - w/2,
				Y: area.Y + 12 + float64(len(tiers)-1-level)*levelPitch, W: w, H: switchHeight}
		}
	}
	shown := slices.Concat(tiers...)
	d.links(shown, false)
	d.links(shown, true)
	for _, tier := range tiers {
		d.switchBoxes(tier)
	}
	for _, s := range tiers[0] {
		d.hostsOf(s)
	}
	numbers := badges{page: b.page, within: area.Grow(-badgeRadius)}
	for i := range findings {
		if spot, ok := d.spots[i]; ok && (i < maxFindings || i == only) {
			numbers.place(spot, i+1, &findings[i])
		}
	}
}

// discovered reports whether the switches are those that probes found.
func (r *Report) discovered() bool {
	answered := func(p results.Path) bool {
		return slices.ContainsFunc(p.Out, func(hop string) bool { return hop != "" })
	}
	return slices.ContainsFunc(r.Run.Sweeps, func(s results.Sweep) bool {
		return slices.ContainsFunc(s.Paths, answered)
	})
}

// choose returns as many switches of a level as fit: those with a culprit, those above one, then the first.
func (d *fabricDrawing) choose(tier []*diagnose.Switch) []*diagnose.Switch {
	involved := func(s *diagnose.Switch) bool {
		return d.near[s.Name] || slices.ContainsFunc(s.Hosts,
			func(host string) bool { _, ok := d.blame.hosts[host]; return ok })
	}
	var first, second, rest []*diagnose.Switch
	for _, s := range tier {
		switch {
		case involved(s):
			first = append(first, s)
			for _, parent := range s.Parents {
				d.above[parent] = true
			}
		case d.above[s.Name]:
			second = append(second, s)
		default:
			rest = append(rest, s)
		}
	}
	chosen := slices.Concat(first, second, rest)[:min(len(tier), maxAbreast)]
	slices.SortFunc(chosen, byName)
	return chosen
}

// spot notes where a finding's number goes, unless it has a place.
func (d *fabricDrawing) spot(finding int, at sheet.Point) {
	if _, placed := d.spots[finding]; !placed {
		d.spots[finding] = at
	}
}

// unseenParents returns the switches above s to which a blamed cable leads that the topology lacks.
func (d *fabricDrawing) unseenParents(s *diagnose.Switch, shown []*diagnose.Switch) (names []string) {
	for _, other := range shown {
		_, blamed := d.cables[[2]string{s.Name, other.Name}]
		if blamed && other.Level > s.Level && !slices.Contains(s.Parents, other.Name) {
			names = append(names, other.Name)
		}
	}
	return names
}

// links draws the links that are blamed, or the others.
func (d *fabricDrawing) links(shown []*diagnose.Switch, blamed bool) {
	for _, s := range shown {
		if finding, is := d.uplinks[s.Name]; is && blamed && len(s.Parents) == 0 {
			d.stub(d.boxes[s.Name], finding)
		}
		for _, parent := range slices.Concat(s.Parents, d.unseenParents(s, shown)) {
			above, ok := d.boxes[parent]
			finding, is := d.cables[[2]string{s.Name, parent}]
			along := 0.5
			if !is {
				finding, is = d.uplinks[s.Name]
				along = 0.2
			}
			if !ok || is != blamed {
				continue
			}
			from, to := sheet.Point{X: d.boxes[s.Name].Center().X, Y: d.boxes[s.Name].Y},
				sheet.Point{X: above.Center().X, Y: above.Bottom()}
			pen := sheet.Pen{Color: chart.Pale, Width: 0.5}
			if is {
				pen = sheet.Pen{Color: severityColors[d.findings[finding].Severity], Width: blamedWidth,
					Dashed: !slices.Contains(s.Parents, parent)}
				d.spot(finding, sheet.Point{X: from.X + along*(to.X-from.X), Y: from.Y + along*(to.Y-from.Y)})
			}
			d.page.Line(pen, from, to)
		}
	}
}

// stub draws the start of a blamed uplink that leads to no known switch.
func (d *fabricDrawing) stub(box sheet.Box, finding int) {
	x, top := box.Center().X, box.Y-2*badgeRadius
	d.page.Down(sheet.Pen{Color: severityColors[d.findings[finding].Severity], Width: blamedWidth}, x, top, box.Y)
	d.spot(finding, sheet.Point{X: x + 2*badgeRadius, Y: box.Y - badgeRadius})
}

func (d *fabricDrawing) switchBoxes(tier []*diagnose.Switch) {
	var names []string
	for _, s := range tier {
		names = append(names, s.Name)
	}
	letters := int(d.boxes[names[0]].W / chart.Small.Width("n"))
	for i, name := range abbreviate(names, letters) {
		box, fill, style := d.boxes[names[i]], chart.Panel, chart.Small.Centered()
		if finding, is := d.switches[names[i]]; is {
			fill, style = severityColors[d.findings[finding].Severity], style.Strong().In(chart.White)
			d.spot(finding, sheet.Point{X: box.Center().X, Y: box.Y - badgeRadius})
		}
		d.page.Fill(fill, box)
		d.page.Frame(chart.Edge, box)
		d.page.Text(style, box.Center().X, box.Center().Y+style.Middle(), style.Fit(name, box.W-3))
	}
}

// hostsOf draws a square for each host of a leaf, and names those that are blamed.
func (d *fabricDrawing) hostsOf(leaf *diagnose.Switch) {
	const gridHeight = hostsHeight - 36
	if len(leaf.Hosts) == 0 {
		return
	}
	box, n := d.boxes[leaf.Name], float64(len(leaf.Hosts))
	pitch := 9.0
	for math.Ceil(n/math.Floor(box.W/pitch))*pitch > gridHeight {
		pitch *= 0.95
	}
	columns := int(min(box.W/pitch, n))
	x, y := box.Center().X-float64(columns)*pitch/2, box.Bottom()+6
	d.page.Down(sheet.Pen{Color: chart.Pale, Width: 0.5}, box.Center().X, box.Bottom(), y)
	caption, style := several(len(leaf.Hosts), "host"), chart.Small.Centered().In(chart.Muted)
	below := y + math.Ceil(n/float64(columns))*pitch + 8
	var blamed []string
	worst := len(d.findings)
	for i, host := range leaf.Hosts {
		fill := chart.Pale
		if finding, is := d.blame.hosts[host]; is {
			fill = severityColors[d.findings[finding].Severity]
			d.spot(finding, sheet.Point{X: box.Center().X, Y: below + 4 + badgeRadius})
			blamed, worst = append(blamed, d.Names.shortest[d.Layout.Index[host]]), min(worst, finding)
		}
		d.page.Fill(fill, sheet.Box{X: x + float64(i%columns)*pitch, Y: y + float64(i/columns)*pitch, W: pitch,
			H: pitch}.Grow(-pitch/10))
	}
	if len(blamed) > 0 {
		style = style.Strong().In(severityColors[d.findings[worst].Severity])
		caption = strings.Join(blamed, ", ")
		if len(blamed) > 1 && style.Width(caption) > box.W {
			caption = fmt.Sprintf("%d of %d", len(blamed), len(leaf.Hosts))
		}
	}
	d.page.Text(style, box.Center().X, below, style.Fit(caption, box.W))
}
