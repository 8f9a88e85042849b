package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"linktest/tests/synthetic"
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
	errs := []error{synthetic.Save(path, t.run)}
	if t.options.Baseline != nil {
		errs = append(errs, synthetic.Save(path+".baseline", t.options.Baseline))
	}
	if t.knowledge == withRoutes {
		errs = append(errs, os.WriteFile(path+".topology", []byte(t.netdiscover()), 0o644),
			os.WriteFile(path+".routes", []byte(t.dumpTables(t.givenTables())), 0o644))
	}
	return errors.Join(errs...)
}
