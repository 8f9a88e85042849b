package summary

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"linktest/internal/base/hostlist"
	"linktest/internal/base/units"
	"linktest/internal/base/version"
	"linktest/results"
)

// maxLines bounds every list, so that a large machine with a dead switch still fits a screen.
const maxLines = 10

const moment = "2006-01-02 15:04:05 -0700"

type printer struct {
	out *bufio.Writer
	run *results.Run

	brief bool // leave out the devices and the lists of pairs
}

// Write prints the settings of a run and the figures of each sweep. It reads every cell once.
func Write(w io.Writer, run *results.Run) error {
	p := printer{out: bufio.NewWriter(w), run: run}
	p.origin()
	p.settings()
	p.missing()
	for i := range run.Sweeps {
		if err := p.sweep(i); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

// field prints a labelled line; an empty label continues the field before.
func (p printer) field(label, format string, args ...any) {
	fmt.Fprintf(p.out, "%-13s %s\n", label, text(fmt.Sprintf(format, args...)))
}

// list prints the first of total lines under one label.
func (p printer) list(label string, lines []string, total int64) {
	lines = lines[:min(len(lines), maxLines)]
	for _, line := range lines {
		p.field(label, "%s", line)
		label = ""
	}
	if more := total - int64(len(lines)); more > 0 {
		p.field("", "and %d more", more)
	}
}

// text spells out what a terminal would obey.
func text(s string) string {
	var b strings.Builder
	for _, r := range s {
		if strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func orUnknown(s string) string { return cmp.Or(s, "unknown") }

// fold names a set of hosts as Slurm does, in one line at most.
func fold(hosts []string) string {
	folded := []rune(hostlist.Fold(hostlist.Sorted(hosts)))
	if len(folded) > 100 {
		return string(folded[:100]) + "..."
	}
	return orUnknown(string(folded))
}

func (p printer) origin() {
	run := p.run
	if run.Settings.Title != "" {
		p.field("Title", "%s", run.Settings.Title)
	}
	program := run.Tool + " " + version.Describe(run.Version, run.Commit)
	p.field("Measured by", "%s", orUnknown(strings.TrimSpace(program)))
	switch {
	case run.Started.IsZero():
		p.field("Started", "unknown")
	case run.Written.After(run.Started) && len(run.Sittings) == 0:
		p.field("Started", "%s, ran for %s", run.Started.Format(moment), run.Written.Sub(run.Started).Round(10*time.Millisecond))
	default:
		p.field("Started", "%s", run.Started.Format(moment))
	}
	for _, s := range run.Sittings {
		p.field("Resumed", "%s, from %s", s.Resumed.Format(moment), s.File)
	}
	if run.Job.ID != "" {
		p.field("Slurm job", "%s", strings.TrimSuffix(run.Job.ID+" on "+run.Job.Cluster, " on "))
	}
	if run.Settings.Command != "" {
		p.field("Command", "%s", run.Settings.Command)
	}
	var hosts []string
	seen, shared := map[string]bool{"": true}, 0
	for _, rank := range run.Ranks {
		if !seen[rank.Host] {
			seen[rank.Host], hosts = true, append(hosts, rank.Host)
		}
		if rank.Shared {
			shared++
		}
	}
	p.field("Ranks", "%d on %s: %s", len(run.Ranks), units.Count(len(hosts), "host"), fold(hosts))
	if shared > 0 {
		p.field("", "%s shared cores, so their times include waiting for a core", units.Count(shared, "rank"))
	}
}

func (p printer) settings() {
	s := &p.run.Settings
	order := []string{"parallel"}
	if s.Serial {
		order[0] = "serial"
	}
	var buffers []string
	add := func(to *[]string, wanted bool, words string) {
		if wanted {
			*to = append(*to, words)
		}
	}
	add(&order, s.Bisection, fmt.Sprintf("bisection of %d against %d ranks", s.Split, len(p.run.Ranks)-s.Split))
	add(&order, s.Focus != "", "a focus on "+fold(s.Suspects()))
	add(&order, s.AcrossHosts, "across hosts only")
	cover := slices.ContainsFunc(p.run.Sweeps, func(sweep results.Sweep) bool { return sweep.Cover })
	add(&order, cover, "a cover of the cables")
	add(&order, s.Rounds > 0 && !cover, units.Count(s.Rounds, "sampled round"))
	add(&order, s.ShuffleSteps, "shuffled steps")
	add(&order, s.Pairings > 0, units.Count(s.Pairings, "shuffled pairing"))
	add(&order, s.Seed != 0 && (s.Rounds > 0 || s.ShuffleSteps || s.Pairings > 0), fmt.Sprint("seed ", s.Seed))
	add(&order, s.Timeout > 0, fmt.Sprint("timeout ", time.Duration(s.Timeout*1e9)))
	if len(p.run.Sweeps) > 0 && p.run.Sweeps[0].Messages == results.Unknown {
		order = []string{"unknown"} // a CSV records no settings
	}
	p.field("Order", "%s", strings.Join(order, ", "))
	add(&buffers, s.Buffers > 1, fmt.Sprint(s.Buffers, " in rotation"))
	add(&buffers, s.RandomBuffer, fmt.Sprint("random from seed ", s.BufferSeed))
	add(&buffers, s.CheckBuffers, "checked")
	add(&buffers, s.GPUMemory, "in GPU memory")
	if len(buffers) > 0 {
		p.field("Buffers", "%s", strings.Join(buffers, ", "))
	}
}

// missing tells what the run lacks: its end, nodes and ranks.
func (p printer) missing() {
	run := p.run
	switch {
	case run.Complete:
		p.field("State", "complete")
	case run.Stopped == "":
		p.field("State", "incomplete")
	default:
		p.field("State", "incomplete: %s", run.Stopped)
	}
	var omitted groups
	for _, node := range run.Job.Omitted {
		omitted.add(node.Reason, node.Node, 0)
	}
	p.list("Omitted", omitted.lines(func(g *group) string { return fold(g.hosts) + ": " + g.key }), omitted.size())

	var out groups
	for i, rank := range run.Ranks {
		if rank.State != results.Active {
			out.add(strings.TrimSuffix(rank.State.String()+": "+rank.Reason, ": "), rank.Host, i)
		}
	}
	p.list("Dropped out", out.lines(func(g *group) string {
		who := fmt.Sprint("rank ", g.first)
		if len(g.hosts) > 1 {
			who = units.Count(len(g.hosts), "rank")
		}
		return fmt.Sprintf("%s on %s %s", who, fold(g.hosts), g.key)
	}), out.size())
}

// group is the hosts, one for each rank or node, that have something in common.
type group struct {
	key   string
	first int
	hosts []string
}

type groups struct {
	all   []*group // in order of appearance
	byKey map[string]*group
}

func (gs *groups) add(key, host string, index int) {
	g := gs.byKey[key]
	if g == nil {
		if gs.byKey == nil {
			gs.byKey = map[string]*group{}
		}
		g = &group{key: key, first: index}
		gs.byKey[key], gs.all = g, append(gs.all, g)
	}
	g.hosts = append(g.hosts, host)
}

func (gs *groups) size() int64 { return int64(len(gs.all)) }

func (gs *groups) lines(describe func(*group) string) (lines []string) {
	for _, g := range gs.all[:min(len(gs.all), maxLines)] {
		lines = append(lines, describe(g))
	}
	return lines
}

func (p printer) devices(devices []results.Device) {
	type model struct {
		name, link string
		rate       float64
	}
	var models groups
	var last model
	var key string
	for rank, d := range devices {
		if m := (model{d.Name, d.Link, d.Rate}); m != last {
			words := []string{d.Name, d.Link, ""}
			if d.Rate > 0 {
				words[2] = "nominally " + units.Rate(d.Rate)
			}
			last, key = m, strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), ", ")
		}
		if key != "" {
			models.add(key, p.run.Ranks[rank].Host, rank)
		}
	}
	p.list("  Devices", models.lines(func(g *group) string {
		if len(g.hosts) == len(devices) {
			return g.key
		}
		return fmt.Sprintf("%s: %s on %s", g.key, units.Count(len(g.hosts), "rank"), fold(g.hosts))
	}), models.size())
}
