package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
)

// The lengths from which host names lose what they all have in common: in a label, and in a tight place.
const (
	longName  = 24
	tightName = 12
)

// The most points that the label of a row and of a column may take.
const (
	rowLabelRoom    = 110
	columnLabelRoom = 62
)

// Names are the names under which a report shows hosts and ranks.
type Names struct {
	Hosts           []string // as in the layout, without the domain
	short, shortest []string // for a label, and for where even that is too long; both tell all hosts apart
	layout          *survey.Layout
	digits          int
}

func newNames(layout *survey.Layout, domain string) *Names {
	n := &Names{layout: layout, digits: len(strconv.Itoa(len(layout.Ranks) - 1))}
	suffix := "." + strings.Trim(domain, ". ")
	for _, host := range layout.Hosts {
		host = cmp.Or(host, unknown)
		name := strings.TrimSuffix(host, ".")
		at := len(name) - len(suffix)
		if at > 0 && strings.EqualFold(name[at:], suffix) {
			host = name[:at]
		}
		n.Hosts = append(n.Hosts, host)
	}
	n.short = abbreviate(shorten(n.Hosts, longName), longName)
	n.shortest = abbreviate(shorten(n.Hosts, tightName), tightName)
	return n
}

// Labels returns the names of the hosts for an axis, and shorter ones for a narrow screen.
func (n *Names) Labels() (short, shortest []string) { return n.short, n.shortest }

// columnLabel returns the labeler of a matrix's columns: by host and rank where that fits, else by rank.
func (n *Names) columnLabel() func(rank int32) string {
	room := columnLabelRoom - chart.Small.Width("."+n.number(0))
	longest := slices.MaxFunc(n.shortest, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	if chart.Small.Width(longest) > room || slices.Contains(n.layout.Hosts, "") {
		return n.number
	}
	return n.tight
}

// tight is rank with the shortest name of the host.
func (n *Names) tight(rank int32) string {
	return n.shortest[n.layout.HostOf[rank]] + "." + n.number(rank)
}

// shorten drops the words that end all the names, and then those that start them, while any has long bytes or more.
func shorten(names []string, long int) []string {
	const separators = ".-_"
	first, longest := names[0], 0
	head, tail := len(first), len(first)
	for _, name := range names {
		longest = max(longest, len(name))
		for !strings.HasPrefix(name, first[:head]) {
			head--
		}
		for !strings.HasSuffix(name, first[len(first)-tail:]) {
			tail--
		}
	}
	if longest < long || len(names) == 1 {
		return names
	}
	var prefix, suffix string
	if i := strings.IndexAny(first[len(first)-tail:], separators); i >= 0 && len(first)-tail+i > 0 {
		suffix = first[len(first)-tail+i:]
	}
	if i := strings.LastIndexAny(first[:head], separators); i >= 0 && longest-len(suffix) >= long {
		prefix = first[:i+1]
	}
	short := make([]string, len(names))
	for i, name := range names {
		// A name without its domain is still the host's name.
		name = strings.TrimSuffix(name, suffix)
		if suffix != "" && suffix[0] != '.' {
			name += "…"
		}
		if rest, cut := strings.CutPrefix(name, prefix); cut && prefix != "" {
			name = "…" + rest
		}
		short[i] = name
	}
	return short
}

func (n *Names) number(rank int32) string { return fmt.Sprintf("%0*d", n.digits, rank) }

// named returns the short name of a host that is given by its full one.
func (n *Names) named(host string) string {
	if i, ok := n.layout.Index[host]; ok {
		return n.short[i]
	}
	return host
}

// rank returns "host.017".
func (n *Names) rank(rank int32) string { return n.short[n.layout.HostOf[rank]] + "." + n.number(rank) }

// link returns "hostA.17 to hostB.05", with the hosts cut short if it would be wider than room.
func (n *Names) link(style sheet.Style, from, to int32, room float64) string {
	if whole := n.rank(from) + " to " + n.rank(to); style.Width(whole) <= room {
		return whole
	}
	end := func(rank int32) string {
		number := "." + n.number(rank)
		return style.Fit(n.shortest[n.layout.HostOf[rank]], (room-style.Width(" to "))/2-style.Width(number)) + number
	}
	return end(from) + " to " + end(to)
}
