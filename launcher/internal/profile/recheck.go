package profile

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"linktest/internal/facts/alike"
	"linktest/results"
)

var (
	// ofAnyRecheck hold whatever the test was. A recheck has few nodes, so it measures all their pairs in full.
	ofAnyRecheck = map[string]string{"rounds": "0", "cover": "false", "scaling": "false", "budget": "0s",
		"check": "true", "drain": "false", "drain-broken": "false", "drain-dry-run": "false", "no-sion-file": "false"}

	// ofOneRun say nothing about what another run of the test measures.
	ofOneRun = []string{"focus", "resume", "output", "seed-randomize-tasks"}

	// ofTheFabric describe the cabling as it is today.
	ofTheFabric = []string{"topology", "routes", "port-names"}

	// demands are made of one size on one network, and mean nothing for another.
	demands = []string{"min-bandwidth", "max-latency", "max-tail", "min-port-share", "class"}
)

// Rechecks returns the tests that a node must pass to show that a fault in the result at path is gone.
//
// The first repeats that run, under the limits with which it was judged. If p asks for anything else, a second
// test has that laid over the run's settings. So nothing in p can make the first one easier to pass.
func (p *Profile) Rechecks(run *results.Run, path string, judged *Profile) ([]*Profile, error) {
	earlier, err := settingsOf(run, path)
	if err != nil {
		return nil, err
	}
	maps.Copy(earlier, judged.given)
	wanted, free := p.forRecheck()
	differs := p.departsFrom(earlier, wanted)
	for _, s := range p.settings() {
		if s.flag == "max-cell-time" && earlier["focus"] == "" { // the recheck's own --focus would shorten it
			earlier[s.flag] = s.within(earlier)
		}
	}

	for _, flag := range slices.Concat(ofOneRun, ofTheFabric, []string{"tasks", "baseline"}) {
		delete(earlier, flag)
	}
	if _, err := os.Stat(run.Inputs.Topology.Path); err == nil {
		earlier["topology"] = run.Inputs.Topology.Path
	}
	pinNetwork(earlier, run)
	same, err := layered(earlier, free, ofAnyRecheck)
	if err != nil {
		return nil, fmt.Errorf("the settings of %s: %w", path, err)
	}
	if !differs {
		return []*Profile{same}, nil
	}
	for _, flag := range demands {
		delete(earlier, flag)
	}
	further, err := layered(earlier, wanted, free, ofAnyRecheck)
	if err != nil {
		return nil, fmt.Errorf("the profile and flags do not go with the settings of %s: %w", path, err)
	}
	return []*Profile{same, further}, nil
}

// forRecheck parts the user's settings into those that make a test, and those that any test may have.
func (p *Profile) forRecheck() (ofTest, free map[string]string) {
	ofTest, free = map[string]string{}, map[string]string{}
	for _, s := range p.settings() {
		text, given := p.given[s.flag]
		_, fixed := ofAnyRecheck[s.flag]
		switch {
		case !given || fixed || slices.Contains(ofOneRun, s.flag):
		case s.isOfSitting() || slices.Contains(ofTheFabric, s.flag):
			free[s.flag] = text
		default:
			ofTest[s.flag] = text
		}
	}
	return ofTest, free
}

// departsFrom reports whether a wanted setting is not as an earlier run had it.
func (p *Profile) departsFrom(earlier, wanted map[string]string) bool {
	return slices.ContainsFunc(p.settings(), func(s setting) bool {
		text, isWanted := wanted[s.flag]
		return isWanted && text != s.within(earlier)
	})
}

// within returns the text that a setting has in a run with these flags.
func (s setting) within(flags map[string]string) string {
	if text, given := flags[s.flag]; given {
		return text
	}
	if flags["quick"] == "true" && s.quick != "" {
		return s.quick
	}
	return s.initial
}

// pinNetwork names the modes and the interface that a run chose itself, since other hosts might choose others.
func pinNetwork(flags map[string]string, run *results.Run) {
	var modes []string
	for i := range run.Sweeps {
		test := alike.TestOf(&run.Sweeps[i])
		if !slices.Contains(modes, test.Mode) {
			modes = append(modes, test.Mode)
		}
		oneName := test.Network != "" && !strings.Contains(test.Network, "+")
		if test.Mode == "tcp" && oneName && flags["interface"] == "" {
			flags["interface"] = test.Network
		}
	}
	flags["mode"] = strings.Join(modes, ",")
}

// layered returns a profile of settings by flag name, of which later ones beat earlier ones.
func layered(layers ...map[string]string) (*Profile, error) {
	p := Default()
	for _, layer := range layers {
		for flag, text := range layer {
			if err := p.Set(flag, text); err != nil {
				return nil, fmt.Errorf("--%s: %w", flag, err)
			}
		}
	}
	return p, p.settle()
}

// Arguments returns the flags that give another linktest the settings that were chosen.
func (p *Profile) Arguments() []string { return (&Flags{typed: p.given}).Arguments() }

// FitsFocus reports whether --focus would leave the run all its sweeps, under the same conditions.
func (p *Profile) FitsFocus() bool {
	onlyPairs := slices.Equal(p.Patterns, []results.Pattern{results.Pairs})
	return onlyPairs && len(p.Loads) == 0 && !p.RailsTogether && !p.Bisection
}
