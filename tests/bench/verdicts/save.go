package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"linktest/results"
	"linktest/sionfile"
)

// save writes one run as a result file, and beside it what else the check was given.
func (s *scorer) save(path string) error {
	kinds := scenarios()
	first := slices.IndexFunc(kinds, func(kind scenario) bool { return s.only.MatchString(kind.name) })
	if first < 0 {
		return fmt.Errorf("no kind of run matches %q", s.only)
	}
	t, err := try(kinds[first], s.seed)
	if err != nil {
		return err
	}
	fmt.Fprint(s.out, t.explain(s.seed))
	errs := []error{writeRun(path, t.run)}
	if t.options.Baseline != nil {
		errs = append(errs, writeRun(path+".baseline", t.options.Baseline))
	}
	if t.knowledge == withRoutes {
		errs = append(errs, os.WriteFile(path+".topology", []byte(t.netdiscover()), 0o644),
			os.WriteFile(path+".routes", []byte(t.dumpTables(t.givenTables())), 0o644))
	}
	return errors.Join(errs...)
}

func writeRun(path string, run *results.Run) error {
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
