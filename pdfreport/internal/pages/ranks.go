package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/pdfreport/internal/chart"
	"linktest/results"
)

// maxListed is how many rows of a list of ranks or hosts fit a page.
const maxListed = 56

// ranks lists where the ranks ran, and those that dropped out.
func (b *book) ranks() {
	trouble, troubled := b.dropouts()
	placed := slices.ContainsFunc(b.Run.Ranks, func(r results.Rank) bool { return r.Core >= 0 })
	if troubled == 0 && !placed {
		return
	}
	b.follow("Ranks and hosts", shortTopic)
	b.table("Ranks and nodes that dropped out", firstOf(len(trouble.Rows), troubled), trouble)
	if !placed {
		return
	}
	t := chart.NewTable(chart.Words("Host"), chart.Words("Ranks"), chart.Words("Cores"), chart.Words("NUMA nodes"),
		chart.Words("Devices"), chart.Words("Link"), chart.Words("Remark"))
	for host, members := range b.Layout.Members[:min(len(b.Layout.Members), maxListed)] {
		var ranks, cores, numa []int
		var devices, links []string
		remark := ""
		for _, rank := range members {
			r, d := &b.Run.Ranks[rank], device(b.main.Sweep, rank)
			ranks, cores, numa = append(ranks, int(rank)), append(cores, r.Core), append(numa, r.NUMA)
			devices, links = append(devices, d.Name), append(links, d.Link)
			if r.Shared {
				remark = "cores shared"
			}
		}
		t.Add(b.Names.Hosts[host], runs(ranks), runs(cores), runs(distinct(numa)),
			strings.TrimSpace(strings.Join(distinct(devices), " ")),
			strings.TrimSpace(strings.Join(distinct(links), " ")), remark)
	}
	note := "Cores are listed in the order of the ranks that ran on them."
	if len(t.Rows) < len(b.Layout.Hosts) {
		note += fmt.Sprintf(" These are the first %d of %s.", len(t.Rows), several(len(b.Layout.Hosts), "host"))
	}
	b.table("Placement", note, t)
}

func (r *Report) dropouts() (t *chart.Table, all int64) {
	t = chart.NewTable(chart.Words("Rank or node"), chart.Words("State"), chart.Words("Reason"))
	for _, node := range r.Run.Job.Omitted {
		if all++; all <= maxListed {
			t.Add(node.Node, "left out", node.Reason)
		}
	}
	for rank := range r.Run.Ranks {
		if it := &r.Run.Ranks[rank]; it.State != results.Active {
			if all++; all <= maxListed {
				t.Add(r.Names.rank(int32(rank)), it.State.String(), it.Reason)
			}
		}
	}
	return t, all
}

func distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

// runs folds numbers in their order, as in "0-3, 8, ?". It returns nothing if none is known.
func runs(numbers []int) string {
	if slices.Max(numbers) < 0 {
		return ""
	}
	var parts []string
	for start, end := 0, 1; start < len(numbers); start, end = end, end+1 {
		if numbers[start] < 0 {
			parts = append(parts, "?")
			continue
		}
		for end < len(numbers) && numbers[end] == numbers[end-1]+1 {
			end++
		}
		part := strconv.Itoa(numbers[start])
		if end-start > 1 {
			part += "-" + strconv.Itoa(numbers[end-1])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
