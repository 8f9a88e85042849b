package views

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/results"
)

// maxShown findings are printed in full for people; the rest are counted.
const maxShown = 20

// maxOpen lines word what is open, and as many what is untested.
const maxOpen = 3

// Status returns the exit status that a verdict stands for.
func Status(r *diagnose.Result) exit.Status {
	switch r.Verdict {
	case diagnose.Healthy:
		return exit.OK
	case diagnose.Faulty:
		return exit.Fault
	default:
		return exit.NoAnswer
	}
}

// Write prints the findings, and as its last line the verdict.
func Write(w io.Writer, run *results.Run, r *diagnose.Result) error {
	var b strings.Builder
	shown := r.Findings[:min(len(r.Findings), maxShown)]
	for _, f := range shown {
		fmt.Fprintln(&b, headline(f))
		for _, line := range details(f) {
			fmt.Fprintf(&b, "    %s\n", oneLine(line))
		}
	}
	if len(shown) < len(r.Findings) {
		fmt.Fprintln(&b, oneLine(remainder(r.Findings[len(shown):])))
	}
	_, err := io.WriteString(w, b.String()+conclusion(run, r))
	return err
}

// OpenLines words the first few open items that have no finding, each with what would settle it, and the untested
// nodes.
func OpenLines(r *diagnose.Result) (lines []string) {
	for _, open := range r.Open {
		hasFinding := slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.ID == open.ID })
		if !hasFinding && len(lines) < maxOpen {
			lines = append(lines, "Open: "+open.Summary+". "+open.Remedy)
		}
	}
	return append(lines, untestedLines(r)...)
}

// untestedLines words the nodes that were asked for and not measured, by their reasons.
func untestedLines(r *diagnose.Result) (lines []string) {
	var reasons []string
	nodes := map[string][]string{}
	for _, untested := range r.Untested {
		if nodes[untested.Reason] == nil {
			reasons = append(reasons, untested.Reason)
		}
		nodes[untested.Reason] = append(nodes[untested.Reason], untested.Node)
	}
	for i, reason := range reasons {
		if i == maxOpen {
			return append(lines, "Untested: more nodes; `linktest check --json` lists them all.")
		}
		lines = append(lines, "Untested: "+fold(nodes[reason])+": "+strings.TrimSuffix(reason, ".")+".")
	}
	return lines
}

func headline(f diagnose.Finding) string { return Label(f) + ": " + oneLine(f.Summary) }

// Label says what a finding is, as in "fault (host)".
func Label(f diagnose.Finding) string {
	improved := f.Kind == diagnose.KindRegression && f.Severity == diagnose.Note
	switch {
	case improved && f.ID == "regression:all": // a whole fabric that got faster need not have been broken
		return "faster"
	case improved:
		return "repaired"
	}
	return fmt.Sprintf("%s (%s)", f.Severity, f.Kind)
}

// details returns the sentences that follow a finding's summary.
func details(f diagnose.Finding) []string {
	lines := append([]string{}, f.Evidence...)
	var status []string
	if f.Cause != "" {
		status = append(status, "Cause: "+string(f.Cause)+".")
	}
	if f.Confidence != nil {
		status = append(status, "This is "+Sureness(*f.Confidence)+".")
	}
	if f.Confirmed {
		status = append(status, "Retests confirm it.")
	}
	if len(status) > 0 {
		lines = append(lines, strings.Join(status, " "))
	}
	if len(f.Alternatives) > 0 {
		lines = append(lines, "The data cannot tell this apart from: "+strings.Join(f.Alternatives, "; ")+".")
	}
	if f.Remedy != "" {
		lines = append(lines, "Remedy: "+f.Remedy)
	}
	return lines
}

// Sureness words a confidence, and never as certainty.
func Sureness(confidence float64) string {
	if confidence > 0.99 {
		return "over 99% sure"
	}
	return fmt.Sprintf("%.0f%% sure", 100*confidence)
}

// remainder sums up findings that are not shown.
func remainder(findings []diagnose.Finding) string {
	var hosts []string
	for _, f := range findings {
		hosts = append(hosts, f.Hosts...)
	}
	text := fmt.Sprintf("%d more findings", len(findings))
	if len(hosts) > 0 {
		text += ", on " + fold(hosts)
	}
	return text + "; `linktest check --json` lists them all."
}

func fold(hosts []string) string { return hostlist.Fold(hostlist.Sorted(hosts)) }

// oneLine keeps a name from a file from starting a line or steering a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
