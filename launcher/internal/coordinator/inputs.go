package coordinator

import (
	"errors"
	"path/filepath"

	"linktest/internal/outcome/resultfile"
)

// recordInputs stores in the run what its verdict will draw on. The measurement is worth having even if that fails.
func (c *Coordinator) recordInputs() {
	p := c.Profile
	if c.Baseline != nil {
		c.Judge.Baseline = c.Baseline(&c.run)
	}
	err := c.Judge.Record(&c.run, absolute(p.Topology), absolute(p.Routes))
	if c.Judge.Baseline != nil {
		err = errors.Join(err, resultfile.RecordBaseline(&c.run, c.Judge.Baseline, absolute(p.Baseline)))
	}
	if err != nil {
		c.Observer.Note("warning: the result will not hold all that its verdict uses: %v", err)
	}
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
