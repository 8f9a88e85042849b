package resultfile

import (
	"linktest/diagnose"
	"linktest/results"
)

// Judge gives the verdict on the result at path from all that its run stored.
func Judge(run *results.Run, path string, opt diagnose.Options) (*diagnose.Result, error) {
	done, _ := UseBaseline(run, path, &opt) // the verdict says so if it is missing
	defer done()
	return diagnose.Check(run, opt)
}
