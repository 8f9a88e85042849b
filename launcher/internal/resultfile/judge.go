package resultfile

import (
	"linktest/diagnose"
	"linktest/results"
)

// Judge gives the verdict on the result at path from all that its run stored.
func Judge(run *results.Run, path string, opt diagnose.Options) (*diagnose.Result, error) {
	if run.Inputs.Baseline.Path != "" {
		// The verdict says so if the baseline is missing.
		if baseline, closeFile, err := OpenBaseline(run, path); err == nil {
			defer closeFile() //nolint:errcheck // only read
			opt.Baseline = baseline
		}
	}
	return diagnose.Check(run, opt)
}
