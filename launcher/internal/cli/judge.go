package cli

import (
	"io"
	"os"

	"github.com/spf13/pflag"

	"linktest/diagnose"
	"linktest/internal/exit"
	"linktest/launcher/internal/profile"
)

// judgeFlags name what a verdict draws on besides the result file. A command with
// a profile fills in the fields itself; any other calls bind.
type judgeFlags struct {
	topology, routes, baseline string
	adaptive                   bool
	limits                     *profile.Flags
}

func (j *judgeFlags) bind(set *pflag.FlagSet) {
	set.StringVar(&j.topology, "topology", "",
		"`FILE` with topology.conf, topology.yaml, or output of 'scontrol show topology' or ibnetdiscover (default: the run's)")
	set.StringVar(&j.routes, "routes", "", "`FILE` with output of dump_fts, to name cables; needs ibnetdiscover's as --topology")
	set.BoolVar(&j.adaptive, "adaptive-routing", false, "the fabric routes adaptively or by ECMP: accuse no cable")
	set.StringVar(&j.baseline, "baseline", "", "result `FILE` of an earlier run to compare with")
	run := pflag.NewFlagSet("run", pflag.ContinueOnError)
	j.limits = profile.Bind(run)
	for _, name := range []string{"threshold", "min-bandwidth", "max-latency", "min-port-share"} {
		set.AddFlag(run.Lookup(name))
	}
}

// arguments returns the flags that were given.
func (j *judgeFlags) arguments() []string {
	var words []string
	for _, file := range [][2]string{{"--topology", j.topology}, {"--routes", j.routes}, {"--baseline", j.baseline}} {
		if file[1] != "" {
			words = append(words, file[:]...)
		}
	}
	if j.adaptive {
		words = append(words, "--adaptive-routing")
	}
	return append(words, j.limits.Arguments()...)
}

// load reads the files. Its errors have the exit status Usage. The options are good until done is called.
func (j *judgeFlags) load() (opt diagnose.Options, done func(), err error) {
	done = func() {}
	opt.Adaptive = j.adaptive
	if j.limits != nil && j.limits.Any() {
		p, err := j.limits.Load("")
		if err != nil {
			return opt, done, err
		}
		if opt.Limits = p.Limits; !p.Given("threshold") {
			opt.Limits.Threshold = 0
		}
	}
	if j.routes != "" && j.topology == "" {
		return opt, done, exit.Usagef("--routes needs --topology with the output of ibnetdiscover")
	}
	if opt.Topology, err = readWith(diagnose.ReadTopology, j.topology); err != nil {
		return opt, done, err
	}
	if opt.Routes, err = readWith(diagnose.ReadRoutes, j.routes); err != nil || j.baseline == "" {
		return opt, done, err
	}
	baseline, closeFile, err := openResult(j.baseline)
	if err != nil {
		return opt, done, err
	}
	opt.Baseline = baseline
	return opt, func() { _ = closeFile() }, nil
}

// readWith parses the file at path, or returns nil if path is empty.
func readWith[T any](parse func(io.Reader) (*T, error), path string) (*T, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	defer file.Close()
	parsed, err := parse(file)
	if err != nil {
		return nil, exit.Usagef("%s: %w", path, err)
	}
	return parsed, nil
}
