package survey

import (
	"cmp"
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
	const ahead = 4 // batches that a reader may have in hand
	// Handing over costs more than reading the short row of a sampled run. A rank has about one cell for each step.
	size := max(16384/cmp.Or(len(run.Sweeps[sweep].Steps), len(ranks)), 1)
	batches := (len(ranks) + size - 1) / size
	batch := func(i int) []int32 { return ranks[i*size : min((i+1)*size, len(ranks))] }

	type reader struct{ free, full chan []Row }
	readers := make([]reader, min(runtime.GOMAXPROCS(0), 4))
	var wg sync.WaitGroup
	defer wg.Wait()
	for first := range readers {
		r := reader{make(chan []Row, ahead), make(chan []Row, ahead)}
		readers[first] = r
		defer close(r.free)
		for range ahead {
			r.free <- make([]Row, size)
		}
		wg.Go(func() {
			read := rowReader(run, sweep, inspect)
			for i := first; i < batches; i += len(readers) {
				rows, open := <-r.free
				if !open {
					return
				}
				for k, rank := range batch(i) {
					read(&rows[k], rank)
				}
				r.full <- rows
			}
		})
	}
	for i := range batches {
		r := readers[i%len(readers)]
		rows := <-r.full
		for k := range batch(i) {
			if rows[k].err != nil {
				return rows[k].err
			}
			visit(&rows[k])
		}
		r.free <- rows
	}
	return nil
}

// rowReader returns a function, for one goroutine, that fills in a row.
func rowReader(run *results.Run, sweep int, inspect func(*Row, []results.Cell)) func(*Row, int32) {
	var current *Row
	source := results.Run{Cells: func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		cells, err := run.Cells(dst, sweep, from)
		if err == nil && inspect != nil {
			inspect(current, cells)
		}
		return cells, err
	}}
	return func(row *Row, from int32) {
		current, row.From = row, from
		row.Cells, row.err = source.Row(row.Cells, sweep, int(from))
	}
}
