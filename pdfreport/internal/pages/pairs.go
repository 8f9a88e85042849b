package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// maxRetests is how many retests of a sweep are listed.
const maxRetests = 100

// pairs lists the failed cells and the retests of every sweep, with the hardware at both ends.
func (b *book) pairs() {
	if !slices.ContainsFunc(b.Sweeps, func(s *survey.Sweep) bool { return len(s.Failures)+len(s.Retests) > 0 }) {
		return
	}
	b.follow("Failed and retested pairs", shortTopic)
	for _, s := range b.mainFirst() {
		b.failures(s)
		b.retests(s)
	}
}

// mainFirst returns the sweeps, starting with that of page 1.
func (r *Report) mainFirst() []*survey.Sweep {
	return slices.Concat([]*survey.Sweep{r.main}, r.Sweeps[:r.Sweep], r.Sweeps[r.Sweep+1:])
}

func pairTable(more ...chart.Column) *chart.Table {
	return chart.NewTable(append([]chart.Column{
		chart.Words("From"), chart.Words("Core"), chart.Words("Device"),
		chart.Words("To"), chart.Words("Core"), chart.Words("Device"),
	}, more...)...)
}

// ends returns the first cells of a row of a pairTable.
func (r *Report) ends(s *survey.Sweep, from, to int32) []string {
	var cells []string
	for _, rank := range []int32{from, to} {
		core := ""
		if c := r.Run.Ranks[rank].Core; c >= 0 {
			core = strconv.Itoa(c)
		}
		cells = append(cells, r.Names.rank(rank), core, device(s.Sweep, rank).Name)
	}
	return cells
}

func device(s *results.Sweep, rank int32) results.Device {
	if int(rank) < len(s.Devices) {
		return s.Devices[rank]
	}
	return results.Device{}
}

func (b *book) failures(s *survey.Sweep) {
	// What breaks one sweep mostly breaks the others too.
	listed := survey.MaxFailures
	if s != b.main {
		listed = 10
	}
	t := pairTable(chart.Words("Cause"))
	for _, f := range s.Failures[:min(len(s.Failures), listed)] {
		t.Add(append(b.ends(s, f.From, f.To), cmp.Or(f.Cause.String(), unknown))...)
	}
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(s.Causes)) {
		causes = append(causes, cmp.Or(cause.String(), "cause unknown")+": "+count(s.Causes[cause]))
	}
	b.table("Failed: "+Describe(s.Sweep),
		fmt.Sprintf("%s failed (%s).%s", several(s.Summary.Failed, "cell"), strings.Join(causes, "; "),
			firstOf(len(t.Rows), s.Summary.Failed)), t)
}

// firstOf says that a list was cut short, if it was.
func firstOf(listed int, all int64) string {
	if int64(listed) == all {
		return ""
	}
	return fmt.Sprintf(" The first %d of %s are listed.", listed, count(all))
}

func (b *book) retests(s *survey.Sweep) {
	t := pairTable(chart.Words("Purpose"), chart.Figures("In the test"), chart.Figures("Alone"),
		chart.Figures("Change"))
	for _, r := range s.Retests[:min(len(s.Retests), maxRetests)] {
		var first, difference string
		alone := mishap(&r.Cell)
		if r.Cell.Status == results.OK {
			alone = shortTime(r.Cell.Mean)
		}
		if survey.Known(r.First) && r.Purpose != results.OneWay {
			first = shortTime(r.First)
			if survey.Timed(&r.Cell) {
				difference = change(r.Cell.Mean / r.First)
			}
		}
		t.Add(append(b.ends(s, int32(r.From), r.Cell.To), r.Purpose.String(), first, alone, difference)...)
	}
	b.table("Retested: "+Describe(s.Sweep),
		"Each pair was measured again on a quiet fabric. One that recovers when alone suffered from load."+
			firstOf(len(t.Rows), int64(len(s.Retests))), t)
}
