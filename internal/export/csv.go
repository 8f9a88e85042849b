package export

import (
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strconv"

	"linktest/results"
)

func writeCSV(w io.Writer, s selection) error {
	// A spreadsheet may begin a cell at a semicolon or tab too, whatever the quotes say.
	formula := regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-=+@])`)
	hosts := make([]string, len(s.Ranks))
	for i, rank := range s.Ranks {
		hosts[i] = formula.ReplaceAllString(rank.Host, "$1'$2")
	}
	out := csv.NewWriter(w)
	if err := out.Write([]string{
		"sweep", "from", "to", "from_host", "to_host", "status", "samples", "mean_s", "stddev_s", "min_s", "max_s", "bytes_per_s",
	}); err != nil {
		return err
	}
	for r, err := range s.rows(s.listsUntested()) {
		if err != nil {
			return err
		}
		sweep, from := strconv.Itoa(r.sweep), strconv.Itoa(r.from)
		for _, c := range r.cells {
			if int(c.To) == r.from {
				continue
			}
			samples := ""
			if c.Samples != results.Unknown {
				samples = strconv.Itoa(int(c.Samples))
			}
			if err := out.Write([]string{
				sweep, from, strconv.Itoa(int(c.To)), hosts[r.from], hosts[c.To], c.Status.String(), samples,
				decimal(c.Mean), decimal(c.StdDev), decimal(c.Min), decimal(c.Max), decimal(s.Sweeps[r.sweep].Bandwidth(c.Mean)),
			}); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

// decimal returns the digits that read back as the same value, or nothing if it is not finite.
func decimal(value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return ""
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}
