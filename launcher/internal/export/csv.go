package export

import (
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"linktest/internal/facts/load"
	"linktest/results"
)

// csvColumns may be added to at the end, and are never moved.
const csvColumns = "sweep,from,to,from_host,to_host,status,samples,mean_s,stddev_s,min_s,max_s,bytes_per_s," +
	"message_bytes,mode,cause,pattern,beside,streams,p50_s,p99_s,p999_s,kernel,rail"

func writeCSV(w io.Writer, s selection) error {
	// A spreadsheet may begin a cell at a semicolon or tab too, whatever the quotes say.
	formula := regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-=+@])`)
	inert := func(text string) string { return formula.ReplaceAllString(text, "$1'$2") }
	hosts := make([]string, len(s.Ranks))
	for i, rank := range s.Ranks {
		hosts[i] = inert(rank.Host)
	}
	out := csv.NewWriter(w)
	if err := out.Write(strings.Split(csvColumns, ",")); err != nil {
		return err
	}
	for r, err := range s.rows(s.listsUntested) {
		if err != nil {
			return err
		}
		sweep, from := strconv.Itoa(r.sweep), strconv.Itoa(r.from)
		test := &s.Sweeps[r.sweep]
		size, mode := strconv.FormatInt(test.MessageBytes, 10), inert(test.Mode)
		pattern, beside := inert(test.Pattern.String()), inert(string(test.Beside))
		streams := strconv.Itoa(max(test.Streams, 1))
		kernel, rail := inert(string(test.Kernel)), inert(test.Rail)
		for _, c := range r.cells {
			if int(c.To) == r.from {
				continue
			}
			samples := ""
			if c.Samples != results.Unknown {
				samples = strconv.Itoa(int(c.Samples))
			}
			line := []string{
				sweep, from, strconv.Itoa(int(c.To)), hosts[r.from], hosts[c.To], c.Status.String(), samples,
				decimal(c.Mean), decimal(c.StdDev), decimal(c.Min), decimal(c.Max), decimal(test.Bandwidth(c.Mean)),
				size, mode, c.Cause.String(), pattern, beside, streams,
			}
			for _, p := range load.Percentiles {
				line = append(line, decimal(c.Quantile(p.Share)))
			}
			line = append(line, kernel, rail)
			if err := out.Write(line); err != nil {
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
