package profile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"linktest/internal/base/keep"
	"linktest/internal/base/shell"
	"linktest/results"
	"linktest/sionfile"
)

// ofSitting are the settings that do not change what is measured, so that each sitting may have its own.
var ofSitting = []string{"resume", "port-range", "timeout", "start-timeout", "grace", "retest-time", "mpi-library", "check",
	"drain", "drain-broken", "drain-limit", "drain-dry-run"}

func (s setting) isOfSitting() bool {
	return strings.HasPrefix(s.key, "output.") || slices.Contains(ofSitting, s.flag)
}

// notRepeated are the settings whose effect is taken from the result itself: its ranks, its counts of
// messages, and the inputs of its verdict, whose files may be gone.
var notRepeated = []string{"tasks", "budget", "topology", "routes", "port-names", "baseline", "class"}

// resumed returns the profile with the settings of the run that it resumes. Typed are the flags, which
// must not contradict that run; the profile's own settings give way.
func (p *Profile) resumed(typed map[string]string) (*Profile, error) {
	file, err := sionfile.Open(p.Resume)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	run := file.Run
	earlier, err := settingsOf(run, p.Resume)
	dropped := slices.ContainsFunc(run.Ranks, func(r results.Rank) bool { return r.State != results.Active })
	switch {
	case err != nil:
		return nil, err
	case !run.Complete && keep.IsLocked(p.Resume):
		return nil, fmt.Errorf("%s is still being written; 'linktest status' says how far it is", p.Resume)
	case run.Complete && !dropped:
		return nil, fmt.Errorf("%s is complete, and lacks nothing", p.Resume)
	}
	if run.Settings.Title != "" {
		earlier["title"] = run.Settings.Title
	}
	if run.Settings.Units != "" {
		earlier["units"] = run.Settings.Units
	}
	next := Default()
	next.Path, next.Text = p.Path, p.Text
	for _, s := range next.settings() {
		text, given := earlier[s.flag]
		wanted, isTyped := typed[s.flag]
		switch {
		case s.isOfSitting() && p.Given(s.flag):
			text, given = p.given[s.flag], true
		case isTyped && wanted != text && (given || wanted != s.initial):
			return nil, fmt.Errorf("it takes the settings of %s; leave out --%s", p.Resume, s.flag)
		}
		if !given || slices.Contains(notRepeated, s.flag) {
			continue
		}
		if err := next.assign(s, text); err != nil {
			return nil, fmt.Errorf("--%s of %s: %w", s.flag, p.Resume, err)
		}
	}
	next.Tasks = len(run.Ranks)
	next.Runtime = max(next.Runtime-timeSpent(run), 0)
	return next, nil
}

// settingsOf returns the flags of a run, by name.
func settingsOf(run *results.Run, path string) (map[string]string, error) {
	words := shell.Split(run.Settings.Command)
	start := slices.Index(words, "run")
	if run.Tool != "linktest" || start < 0 {
		return nil, fmt.Errorf("%s does not hold the settings of a linktest run", path)
	}
	flags := map[string]string{}
	for _, word := range words[start+1:] {
		name, text, hasValue := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		if !hasValue {
			text = strconv.FormatBool(true)
		}
		if err := Default().Set(name, text); err != nil {
			return nil, fmt.Errorf("%s was measured with %s: %w", path, word, err)
		}
		flags[name] = text
	}
	return flags, nil
}

// timeSpent leaves out the pauses between sittings.
func timeSpent(run *results.Run) time.Duration {
	spent := run.Written.Sub(run.Started)
	for _, s := range run.Sittings {
		spent -= s.Resumed.Sub(s.Ended)
	}
	return spent
}
