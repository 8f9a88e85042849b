package survey

import (
	"linktest/internal/facts/rows"
	"linktest/results"
)

// Row is the cells that one rank started.
type Row struct {
	From  int32
	Cells []results.Cell // passes merged
	dips  []Dip
}

// EachRow visits the rows of these ranks in their order, while other goroutines
// decode the next ones. A row is valid until visit returns.
func EachRow(run *results.Run, sweep int, ranks []int32, visit func(*Row)) error {
	return eachRow(run, sweep, ranks, nil, visit)
}

// eachRow also shows inspect, unless it is nil, the cells of each row before their passes are merged.
func eachRow(run *results.Run, sweep int, ranks []int32, inspect func(*Row, []results.Cell), visit func(*Row)) error {
	read := func(row *Row, from int32) (err error) {
		source := results.Run{Cells: func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
			cells, err := run.Cells(dst, sweep, from)
			if err == nil && inspect != nil {
				inspect(row, cells)
			}
			return cells, err
		}}
		row.From = from
		row.Cells, err = source.Row(row.Cells, sweep, int(from))
		return err
	}
	return rows.Each(&run.Sweeps[sweep], ranks, read, visit)
}
