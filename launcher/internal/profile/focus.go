package profile

import (
	"errors"
	"slices"

	"linktest/internal/base/hostlist"
	"linktest/results"
)

func hostList(field *[]string) value {
	return parsed(field, "HOSTS", func(s string) ([]string, error) {
		hosts, err := hostlist.Expand(s)
		if err == nil && len(hosts) == 0 {
			err = errors.New("it names no host")
		}
		return hostlist.Sorted(hosts), err
	})
}

// settleFocus lets --focus replace a profile's choice of pairs, so that the site's usual profile serves for it.
// It waits as briefly as --quick does, and leaves the messages as they are, which limits may depend on.
func (p *Profile) settleFocus() error {
	if p.Focus == nil {
		return nil
	}
	p.Patterns, p.Loads = []results.Pattern{results.Pairs}, nil
	p.Rails, p.RailsTogether = p.Rails || p.RailsTogether, false
	p.Bisection, p.Scaling, p.Cover, p.AllToAll = false, false, false, false
	p.Randomize, p.Pairings, p.Rounds = false, 0, 0
	p.Check = p.Check || !p.Given("check")
	for _, s := range p.settings() {
		waits := slices.Contains([]string{"timeout", "max-cell-time", "start-timeout", "grace"}, s.flag)
		if !waits || p.Given(s.flag) {
			continue
		}
		if err := s.set(s.quick); err != nil {
			return err
		}
	}
	return nil
}
