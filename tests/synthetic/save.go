package synthetic

import (
	"errors"

	"linktest/results"
	"linktest/sionfile"
)

// Save writes a complete run that is in memory as a result file.
func Save(path string, run *results.Run) error {
	file, err := sionfile.Create(path, run, false)
	if err != nil {
		return err
	}
	for sweep := range run.Sweeps {
		for from := range run.Ranks {
			cells, err := run.Cells(nil, sweep, from)
			if err != nil {
				return errors.Join(err, file.Close(false, err.Error()))
			}
			for _, c := range cells {
				file.Cell(sweep, from, c)
			}
		}
	}
	return file.Close(true, "")
}
