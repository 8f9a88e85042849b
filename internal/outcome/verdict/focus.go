package verdict

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/results"
)

// Witnesses is how many healthy hosts must bear a finding out. One alone could be the one at fault.
const Witnesses = 2

// answer returns the verdict on one host of a focused run, and why. To be as good as its partners proves
// something only if two of them are healthy.
func answer(run *results.Run, r *diagnose.Result, host string) (diagnose.Verdict, string) {
	own := diagnose.Inconclusive
	var good []string
	for _, h := range r.Hosts {
		if h.Name == host {
			own = h.Verdict
		} else if h.Verdict == diagnose.Healthy && !slices.Contains(run.Settings.Suspects(), h.Name) {
			good = append(good, h.Name)
		}
	}
	switch {
	case own == diagnose.Healthy && len(good) >= Witnesses:
		return own, "It is as fast as " + fold(good) + "."
	case own == diagnose.Faulty:
		return own, "A fault above names it."
	case own == diagnose.Healthy:
		return diagnose.Inconclusive, "Fewer than two of its partners are healthy; try others."
	}
	for _, f := range r.Findings {
		if slices.Contains(f.Hosts, host) && f.Severity != diagnose.Note {
			return own, f.Summary + "."
		}
	}
	if r.Verdict == diagnose.Healthy {
		return own, "Too few good partners met it; add some on its own leaf."
	}
	return own, r.Reason
}

// answers has a line for each host of a focused run, or for each verdict if they would fill the screen.
func answers(run *results.Run, r *diagnose.Result) string {
	const most = 8
	var b strings.Builder
	hosts := map[diagnose.Verdict][]string{}
	for _, host := range run.Settings.Suspects() {
		verdict, why := answer(run, r, host)
		hosts[verdict] = append(hosts[verdict], host)
		fmt.Fprintln(&b, oneLine(fmt.Sprintf("%s is %s. %s", host, verdict, why)))
	}
	if len(run.Settings.Suspects()) <= most {
		return b.String()
	}
	b.Reset()
	for _, verdict := range []diagnose.Verdict{diagnose.Faulty, diagnose.Inconclusive, diagnose.Healthy} {
		if len(hosts[verdict]) > 0 {
			fmt.Fprintln(&b, oneLine(fmt.Sprintf("These are %s: %s", verdict, fold(hosts[verdict]))))
		}
	}
	return b.String()
}
