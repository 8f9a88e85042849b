package export

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"linktest/internal/facts/inventory"
	"linktest/results"
)

type cell struct {
	Sweep   int    `json:"sweep"`
	From    int    `json:"from"`
	To      int32  `json:"to"`
	Status  string `json:"status"`
	Cause   string `json:"cause,omitempty"`
	Step    *int32 `json:"step"`
	Samples *int32 `json:"samples"`
	Mean    number `json:"mean_s"`
	StdDev  number `json:"stddev_s"`
	Min     number `json:"min_s"`
	Max     number `json:"max_s"`
	Rate    number `json:"bytes_per_s"`
	*percentiles
}

func describeCell(s *results.Sweep, r row, c *results.Cell) cell {
	d := cell{
		Sweep: r.sweep, From: r.from, To: c.To, Status: c.Status.String(), Cause: c.Cause.String(),
		Step: known(c.Step, results.Unknown), Samples: known(c.Samples, results.Unknown),
		Mean: number(c.Mean), StdDev: number(c.StdDev), Min: number(c.Min), Max: number(c.Max),
		Rate: number(s.Bandwidth(c.Mean)),
	}
	if s.Tails {
		d.percentiles = new(percentilesOf(c.Quantile))
	}
	return d
}

// writeJSON writes the description of the run with its inventory, its counters, and its cells, a line for each.
func writeJSON(w io.Writer, s selection) error {
	d, err := describe(s)
	if err != nil {
		return err
	}
	head, err := json.Marshal(d)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	// the next write repeats an error
	_, _ = out.Write(append(bytes.TrimSuffix(head, []byte("}")), ",\n\"inventory\":"...))
	if err := writeHosts(out, s.Hosts, inventory.Classes(s.Ranks, s.Declared)); err != nil {
		return err
	}
	counters, err := json.Marshal(describeCounters(s.Run))
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, ",\n\"counters\":%s,\n\"cells\":[\n", counters)
	lines, separator := json.NewEncoder(out), byte(' ')
	for r, err := range s.rows(s.listsUntested) {
		if err != nil {
			return err
		}
		for _, c := range r.cells {
			if int(c.To) == r.from {
				continue
			}
			_, separator = out.WriteByte(separator), ','
			if err := lines.Encode(describeCell(&s.Sweeps[r.sweep], r, &c)); err != nil {
				return err
			}
		}
	}
	_, _ = out.WriteString("]}\n")
	return out.Flush()
}
