package pages

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
)

// The lengths from which host names give way to shorter ones: in a label, and in a tight place.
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

func (r *Report) newNames() *Names {
	n := &Names{layout: r.Layout, digits: len(strconv.Itoa(len(r.Layout.Ranks) - 1))}
	suffix := "." + strings.Trim(r.Domain, ". ")
	var bare, nodes []string
	for i, host := range r.Layout.Hosts {
		host = cmp.Or(host, unknown)
		name := strings.TrimSuffix(host, ".")
		at := len(name) - len(suffix)
		if at > 0 && strings.EqualFold(name[at:], suffix) {
			host = name[:at]
		}
		n.Hosts = append(n.Hosts, host)
		if _, err := netip.ParseAddr(host); err != nil {
			host, _, _ = strings.Cut(host, ".")
		}
		bare, nodes = append(bare, host), append(nodes, cmp.Or(r.Node(int32(i)), host))
	}
	n.short = labels(longName, n.Hosts, bare, nodes)
	n.shortest = labels(tightName, n.Hosts, bare, nodes)
	return n
}

// labels returns the first kind of names that are all shorter than a limit and tell the hosts apart.
// Only if there is none does it cut names, since people know a host by a whole one.
func labels(limit int, kinds ...[]string) []string {
	toCut := kinds[0]
	for _, names := range kinds {
		if len(distinct(slices.Clone(names))) < len(names) {
			continue
		}
		if !slices.ContainsFunc(names, func(name string) bool { return len(name) >= limit }) {
			return names
		}
		toCut = names
	}
	return abbreviate(toCut, tightName)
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
