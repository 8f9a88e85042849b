package pages

import (
	"slices"

	"linktest/internal/facts/load"
	"linktest/results"
)

// loads is the figures of the sweeps that load the fabric, each by the index of its sweep.
type loads struct {
	fills   map[int][]load.Fill
	rings   map[int][]load.Ring
	incasts map[int][]load.Incast
	rails   map[int]*load.Rails
	latency map[int]*load.Latency
	tails   map[int]*load.Tails
	lines   []load.Line // of the sweep on page 1
}

// readLoads reads what the wanted topics need.
func (r *Report) readLoads(wanted []string) (err error) {
	l := &r.loads
	l.fills, l.rings, l.incasts = map[int][]load.Fill{}, map[int][]load.Ring{}, map[int][]load.Incast{}
	l.rails, l.latency, l.tails = map[int]*load.Rails{}, map[int]*load.Latency{}, map[int]*load.Tails{}
	l.lines, err = load.Lines(r.Run, r.Sweep, r.Units())
	for i := 0; i < len(r.Run.Sweeps) && err == nil; i++ {
		s := &r.Run.Sweeps[i]
		switch {
		case s.Pattern == results.Ring && slices.Contains(wanted, "ring"):
			l.rings[i], err = load.Rings(r.Run, i)
		case s.Pattern == results.Incast && slices.Contains(wanted, "incast"):
			l.incasts[i], err = load.Incasts(r.Run, i)
		case s.Pattern == results.Rails && load.LeadsRails(r.Run, i) && slices.Contains(wanted, "rails"):
			l.rails[i], err = load.Together(r.Run, i)
		case load.IsLoaded(s) && slices.Contains(wanted, "loaded"):
			l.latency[i], err = load.UnderLoad(r.Run, i)
		case s.Pattern == results.Pairs && s.Tails && slices.Contains(wanted, "tails"):
			l.tails[i], err = load.TailsOf(r.Run, i, r.Layout.HostOf)
		case load.HasStreams(s) && slices.Contains(wanted, "streams"):
			l.fills[i], err = load.Fills(r.Run, i)
		}
	}
	return err
}

// eachLoad starts a topic, and draws the figures of each sweep that has any to show.
func eachLoad[T any](b *book, title string, figures map[int]T, shows func(T) bool, draw func(*results.Sweep, T)) {
	for i := range b.Run.Sweeps {
		if it, ok := figures[i]; ok && shows(it) {
			b.follow(title, shortTopic)
			draw(&b.Run.Sweeps[i], it)
		}
	}
}

func notEmpty[T any](list []T) bool { return len(list) > 0 }

// ofPort prints a rate as a share of a port's, and nothing if that is not known.
func ofPort(rate, port float64) string {
	if !(port > 0 && rate >= 0) {
		return ""
	}
	return load.Percent(rate / port)
}

func (n *Names) hostOf(rank int) string { return n.short[n.layout.HostOf[rank]] }
