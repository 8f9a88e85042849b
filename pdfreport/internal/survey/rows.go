package survey

import (
	"runtime"
	"sync"

	"linktest/results"
)

// Row is the cells that one rank started.
type Row struct {
	From  int32
	Cells []results.Cell // passes merged
	dips  []Dip
	err   error
}

// EachRow visits the rows of these ranks in their order, while other goroutines
// decode the next ones. A row is valid until visit returns.
func EachRow(run *results.Run, sweep int, ranks []int32, visit func(*Row)) error {
	return eachRow(run, sweep, ranks, nil, visit)
}

// eachRow also shows inspect, unless it is nil, the cells of each row before their passes are merged.
func eachRow(run *results.Run, sweep int, ranks []int32, inspect func(*Row, []results.Cell), visit func(*Row)) error {
	const ahead = 4 // rows that a reader may have in hand
	type reader struct{ free, full chan *Row }
	readers := make([]reader, min(runtime.GOMAXPROCS(0), 4))
	var wg sync.WaitGroup
	defer wg.Wait()
	for first := range readers {
		r := reader{make(chan *Row, ahead), make(chan *Row, ahead)}
		readers[first] = r
		defer close(r.free)
		for range ahead {
			r.free <- new(Row)
		}
		wg.Go(func() {
			var row *Row
			source := results.Run{Cells: func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
				cells, err := run.Cells(dst, sweep, from)
				if err == nil && inspect != nil {
					inspect(row, cells)
				}
				return cells, err
			}}
			for i := first; i < len(ranks); i += len(readers) {
				if row = <-r.free; row == nil {
					return
				}
				row.From = ranks[i]
				row.Cells, row.err = source.Row(row.Cells, sweep, int(row.From))
				r.full <- row
			}
		})
	}
	for i := range ranks {
		r := readers[i%len(readers)]
		row := <-r.full
		if row.err != nil {
			return row.err
		}
		visit(row)
		r.free <- row
	}
	return nil
}
