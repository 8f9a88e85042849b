package profile

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// quickBytes is the size of a message under --quick.
const quickBytes = 256 << 10

// repeating are the settings that multiply a run's steps, with the values that do not.
var repeating = map[string]string{"min-iterations": "1", "min-runtime": "0s", "serial-tests": "false"}

// overruleFile lets --quick on the command line beat all that makes the profile's run longer.
// The other flags that were typed stand.
func (p *Profile) overruleFile(typed map[string]string) error {
	for _, s := range p.settings() {
		_, isTyped := typed[s.flag]
		var err error
		switch {
		case isTyped || !p.Given(s.flag):
		case s.flag == "size-messages":
			err = p.assign(s, p.quickSizes())
		case s.flag == "num-randomize-tasks" && p.Pairings > 1:
			err = p.assign(s, "1")
		case repeating[s.flag] != "":
			err = p.assign(s, repeating[s.flag])
		case s.quick != "" && !s.isWithinQuick(p.given[s.flag]):
			delete(p.given, s.flag)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isWithinQuick reports whether a count or a time is no more than that of --quick.
func (s setting) isWithinQuick(text string) bool {
	if most, err := time.ParseDuration(s.quick); err == nil {
		d, err := time.ParseDuration(text)
		return err == nil && d <= most
	}
	most, _ := strconv.Atoi(s.quick)
	n, err := strconv.Atoi(text)
	allRounds := s.flag == "rounds" && n == 0
	return err == nil && n <= most && !allRounds
}

// quickSizes returns the profile's sizes, with large ones lowered. It keeps them if the run is held to a bandwidth
// or a baseline, which a sound link could miss with smaller messages.
func (p *Profile) quickSizes() string {
	if p.Limits.MinBandwidth > 0 || p.Limits.MinPortShare > 0 || len(p.Classes) > 0 || p.Baseline != "" {
		return p.given["size-messages"]
	}
	var sizes []string
	for _, size := range p.Sizes {
		if text := strconv.FormatInt(min(size, quickBytes), 10); !slices.Contains(sizes, text) {
			sizes = append(sizes, text)
		}
	}
	return strings.Join(sizes, ",")
}
