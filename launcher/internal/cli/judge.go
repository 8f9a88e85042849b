package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"linktest/diagnose"
	"linktest/internal/exit"
	"linktest/internal/hostlist"
	"linktest/internal/resultfile"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
	"linktest/results"
)

// judgeFlags name what a verdict draws on besides the result file. A command with
// a profile gets them from judgeOf; any other calls bind.
type judgeFlags struct {
	topology, routes, baseline string
	portNames                  string
	errorsBefore, errorsAfter  string
	adaptive, noBaseline       bool
	classes                    []profile.Class
	oversubscription           float64

	set    *pflag.FlagSet
	limits *profile.Flags // with the declarations
}

func judgeOf(p *profile.Profile) *judgeFlags {
	return &judgeFlags{topology: p.Topology, routes: p.Routes, baseline: p.Baseline, adaptive: p.Adaptive,
		portNames: p.PortNames, classes: p.Classes, oversubscription: p.Oversubscription}
}

func (j *judgeFlags) bind(set *pflag.FlagSet) {
	j.set = set
	set.StringVar(&j.topology, "topology", "",
		"`FILE` with topology.conf, topology.yaml, or output of 'scontrol show topology' or ibnetdiscover "+
			"(default: the run's)")
	set.StringVar(&j.routes, "routes", "",
		"`FILE` with output of dump_fts, to name cables; needs ibnetdiscover's as the topology (default: the run's)")
	set.StringVar(&j.portNames, "port-names", "",
		"`FILE` with lines of ADDRESS SWITCH:PORT, to name the cables of a routed fabric (default: the run's)")
	set.BoolVar(&j.adaptive, "adaptive-routing", false, "the fabric routes adaptively: accuse no cable")
	set.StringVar(&j.baseline, "baseline", "", "result `FILE` of an earlier run to compare with (default: the run's)")
	set.BoolVar(&j.noBaseline, "no-baseline", false, "judge without the baseline that the run had")
	set.StringVar(&j.errorsBefore, "errors-before", "", "`FILE` with output of ibqueryerrors from before the run")
	set.StringVar(&j.errorsAfter, "errors-after", "",
		"the same `FILE` from after it; cables whose errors rose are named")
	run := pflag.NewFlagSet("run", pflag.ContinueOnError)
	j.limits = profile.Bind(run)
	for _, name := range []string{"threshold", "min-bandwidth", "max-latency", "min-port-share",
		"class", "oversubscription"} {
		set.AddFlag(run.Lookup(name))
	}
}

// files returns the paths of the inputs, of which any may be empty.
func (j *judgeFlags) files() []string {
	return []string{j.topology, j.routes, j.portNames, j.baseline, j.errorsBefore, j.errorsAfter}
}

// arguments returns the flags that were given.
func (j *judgeFlags) arguments() []string {
	var words []string
	for _, name := range []string{"topology", "routes", "port-names", "baseline", "errors-before", "errors-after"} {
		if path := j.set.Lookup(name).Value.String(); path != "" {
			words = append(words, "--"+name, path)
		}
	}
	switch {
	case j.adaptive:
		words = append(words, "--adaptive-routing")
	case j.set.Changed("adaptive-routing"):
		words = append(words, "--adaptive-routing=false")
	}
	if j.noBaseline {
		words = append(words, "--no-baseline")
	}
	return append(words, j.limits.Arguments()...)
}

// loadFor is load for the result at path: what the flags leave open is as its run had it.
func (j *judgeFlags) loadFor(run *results.Run, path string) (opt diagnose.Options, done func(), err error) {
	nothing := func() {}
	switch {
	case j.noBaseline && j.baseline != "":
		return opt, nothing, exit.Usagef("--baseline and --no-baseline contradict each other")
	case j.routes != "" && j.topology == "" && run.Inputs.Topology.Packed == nil:
		return opt, nothing, exit.Usagef("--routes needs --topology with the output of ibnetdiscover")
	case (j.errorsBefore == "") != (j.errorsAfter == ""):
		return opt, nothing, exit.Usagef("--errors-before and --errors-after go together")
	}
	if j.noBaseline {
		run.Inputs.Baseline = results.Input{}
	}
	if j.set != nil && j.set.Changed("adaptive-routing") {
		run.Inputs.Adaptive = j.adaptive
	}
	opt, done, err = j.load()
	if err != nil || opt.Baseline != nil || run.Inputs.Baseline.Path == "" {
		return opt, done, err
	}
	baseline, closeFile, err := resultfile.OpenBaseline(run, path)
	if err != nil { // the verdict says that it is missing
		fmt.Fprintf(os.Stderr, "linktest: warning: %v; give --baseline or --no-baseline\n", err)
		return opt, done, nil
	}
	opt.Baseline = baseline
	return opt, func() { _ = closeFile() }, nil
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
		opt.Limits, j.classes, j.oversubscription = p.Limits, p.Classes, p.Oversubscription
		if !p.Given("threshold") {
			opt.Limits.Threshold = 0
		}
	}
	opt.Declared = &results.Declared{Oversubscription: j.oversubscription}
	if opt.Declared.Classes, err = resolveClasses(j.classes); err != nil {
		return opt, done, exit.With(exit.Usage, err)
	}
	if opt.Topology, err = readWith(diagnose.ReadTopology, j.topology); err != nil {
		return opt, done, err
	}
	if opt.PortNames, err = readWith(diagnose.ReadPortNames, j.portNames); err != nil {
		return opt, done, err
	}
	if opt.ErrorsBefore, err = readWith(diagnose.ReadPortErrors, j.errorsBefore); err != nil {
		return opt, done, err
	}
	if opt.ErrorsAfter, err = readWith(diagnose.ReadPortErrors, j.errorsAfter); err != nil {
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
			fmt.Fprintf(os.Stderr, "linktest: warning: no node has the feature %q; Slurm knows %q\n",
				class.Name, slices.Sorted(maps.Keys(features)))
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
