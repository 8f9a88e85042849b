package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/history"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/resultfile"
	"linktest/launcher/internal/slurm"
	"linktest/results"
)

// judgeFlags name what the verdict on a result draws on besides its file.
type judgeFlags struct {
	settings                  profile.Flags // those that a run has too
	errorsBefore, errorsAfter string
	noBaseline                bool
}

func (j *judgeFlags) bind(set *pflag.FlagSet) {
	j.settings.Share(set, "topology", "routes", "port-names", "adaptive-routing", "baseline")
	set.BoolVar(&j.noBaseline, "no-baseline", false, "judge without the baseline that the run had")
	set.StringVar(&j.errorsBefore, "errors-before", "", "`FILE` with output of ibqueryerrors from before the run")
	set.StringVar(&j.errorsAfter, "errors-after", "",
		"the same `FILE` from after it; cables whose errors rose are named")
	j.settings.Share(set, "threshold", "min-bandwidth", "max-latency", "max-tail", "min-port-share")
	j.settings.Share(set, "class", "oversubscription", "units")
}

// spare refuses outputs that would replace the result or another input. Any may be empty.
func (j *judgeFlags) spare(result string, outputs ...string) error {
	p := j.settings.Alone()
	for _, output := range outputs {
		for _, input := range []string{result, p.Topology, p.Routes, p.PortNames, p.Baseline, j.errorsBefore, j.errorsAfter} {
			a, errA := os.Stat(output)
			b, errB := os.Stat(input)
			if errA == nil && errB == nil && os.SameFile(a, b) {
				return exit.Usagef("%s is an input, and would be overwritten", output)
			}
		}
	}
	return nil
}

// arguments returns the flags that were given.
func (j *judgeFlags) arguments() []string {
	words := j.settings.Arguments()
	if j.errorsBefore != "" {
		words = append(words, "--errors-before="+j.errorsBefore, "--errors-after="+j.errorsAfter)
	}
	if j.noBaseline {
		words = append(words, "--no-baseline")
	}
	return words
}

// evidence is a result, and all else that its verdict draws on.
type evidence struct {
	path    string
	run     *results.Run
	options diagnose.Options
	close   func()
}

func (j *judgeFlags) open(path string) (*evidence, error) {
	run, closeFile, err := openResult(path)
	if err != nil {
		return nil, err
	}
	options, done, err := j.loadFor(run, path)
	e := &evidence{path, run, options, func() {
		done()
		_ = closeFile() // it was only read
	}}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

// verdict also warns of a class among the flags that nothing was held to, as after a typing mistake.
func (e *evidence) verdict() (*diagnose.Result, error) {
	r, err := diagnose.Check(e.run, e.options)
	if err != nil {
		return nil, exit.Usagef("%s: %w", e.path, err)
	}
	for _, class := range e.options.Declared.Classes {
		if !slices.ContainsFunc(r.Criteria, func(c diagnose.Criterion) bool { return c.ID == "class "+class.Name }) {
			note("warning: the class %s was not checked: %s has none of its hosts, or only small messages", class.Name, e.path)
		}
	}
	return r, nil
}

// loadFor is loadInputs for the result at path: what the flags leave open is as its run had it.
func (j *judgeFlags) loadFor(run *results.Run, path string) (opt diagnose.Options, done func(), err error) {
	p, nothing := j.settings.Alone(), func() {}
	switch {
	case j.noBaseline && p.Baseline != "":
		return opt, nothing, exit.Usagef("--baseline and --no-baseline contradict each other")
	case p.Routes != "" && p.Topology == "" && run.Inputs.Topology.Packed == nil:
		return opt, nothing, exit.Usagef("--routes needs --topology with the output of ibnetdiscover")
	case (j.errorsBefore == "") != (j.errorsAfter == ""):
		return opt, nothing, exit.Usagef("--errors-before and --errors-after go together")
	}
	if j.noBaseline || p.Baseline != "" {
		run.Inputs.Baseline = results.Input{}
	}
	if p.Given("adaptive-routing") {
		run.Inputs.Adaptive = p.Adaptive
	}
	before, errBefore := readWith(diagnose.ReadPortErrors, j.errorsBefore)
	after, errAfter := readWith(diagnose.ReadPortErrors, j.errorsAfter)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return opt, nothing, err
	}
	if opt, done, err = loadInputs(p); err != nil {
		return opt, done, err
	}
	opt.ErrorsBefore, opt.ErrorsAfter, opt.Limits = before, after, p.Limits
	if !p.Given("threshold") {
		opt.Limits.Threshold = 0
	}
	if p.Given("units") {
		opt.Units = p.Units
	}
	if history.IsFolder(p.Baseline) {
		opt.Baseline = history.Norm(p.Baseline, run, note)
	} else if p.Baseline == "" {
		if done, err = resultfile.UseBaseline(run, path, &opt); err != nil { // the verdict says that it is missing
			note("warning: %v; give --baseline or --no-baseline", err)
		}
	}
	return opt, done, nil
}

// note tells the user something on the side.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, "linktest: "+format+"\n", args...) }

// loadInputs reads the files that the settings name, except a folder of baselines, which depends
// on the run. Its errors have the exit status Usage. The options are good until done is called.
func loadInputs(p *profile.Profile) (opt diagnose.Options, done func(), err error) {
	done = func() {}
	opt.Adaptive, opt.Declared = p.Adaptive, &results.Declared{Oversubscription: p.Oversubscription}
	if opt.Declared.Classes, err = resolveClasses(p.Classes); err != nil {
		return opt, done, exit.With(exit.Usage, err)
	}
	if opt.Topology, err = readWith(diagnose.ReadTopology, p.Topology); err != nil {
		return opt, done, err
	}
	if opt.PortNames, err = readWith(diagnose.ReadPortNames, p.PortNames); err != nil {
		return opt, done, err
	}
	if opt.Routes, err = readWith(diagnose.ReadRoutes, p.Routes); err != nil {
		return opt, done, err
	}
	if p.Baseline == "" || history.IsFolder(p.Baseline) {
		return opt, done, nil
	}
	baseline, closeFile, err := openResult(p.Baseline)
	if err != nil {
		return opt, done, err
	}
	opt.Baseline = baseline
	return opt, func() { _ = closeFile() }, nil
}

// resolveClasses lists the hosts of each class. For those of a feature it asks Slurm.
func resolveClasses(classes []profile.Class) (resolved []results.NodeClass, err error) {
	var features map[string][]string
	if i := slices.IndexFunc(classes, func(c profile.Class) bool { return c.Feature }); i >= 0 {
		if features, err = slurm.Features(context.Background()); err != nil {
			return nil, fmt.Errorf("the class feature:%s needs Slurm: %w", classes[i].Name, err)
		}
	}
	for _, class := range classes {
		hosts := hostlist.Sorted(features[class.Name])
		if !class.Feature {
			if hosts, err = hostlist.Expand(class.Name); err != nil {
				return nil, err
			}
		}
		if len(hosts) == 0 {
			note("warning: no node has the feature %q; Slurm knows %q", class.Name, slices.Sorted(maps.Keys(features)))
		}
		resolved = append(resolved, results.NodeClass{Name: class.Name, Hosts: hosts, Bandwidth: class.Bandwidth})
	}
	return resolved, nil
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
