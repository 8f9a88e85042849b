package views

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/results"
)

// answer returns the verdict on one host of a focused run, and why.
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
	switch own {
	case diagnose.Healthy:
		return own, "It is as fast as " + fold(good) + "."
	case diagnose.Faulty:
		return own, "A fault above names it."
	}
	return own, whyOpen(r, host)
}

// whyOpen says what keeps a host from being cleared.
func whyOpen(r *diagnose.Result, host string) string {
	for _, open := range r.Open {
		if slices.Contains(open.Hosts, host) {
			return open.Summary + "."
		}
	}
	return r.Reason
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
