package views

import (
	"fmt"
	"io"
	"strings"

	"linktest/diagnose"
	"linktest/internal/base/shell"
	"linktest/results"
)

// screenLines is the most that the findings take of a job's output. With the verdict they fit a terminal of 24.
const screenLines = 20

// WriteBrief is Write within a screen: each finding has its summary, and those that matter
// their cause and remedy while there is room. The file is where the rest is, or "".
func WriteBrief(w io.Writer, run *results.Run, r *diagnose.Result, file string) error {
	var b strings.Builder
	shown := r.Findings
	if len(shown) > screenLines-1 {
		shown = shown[:screenLines-2]
	}
	spare := screenLines - 2 - len(shown)
	for _, f := range shown {
		fmt.Fprintln(&b, headline(f))
		f.Evidence = nil
		lines := details(f)
		if f.Severity == diagnose.Note || len(lines) > spare {
			continue
		}
		spare -= len(lines)
		for _, line := range lines {
			fmt.Fprintf(&b, "    %s\n", oneLine(line))
		}
	}
	if len(shown) < len(r.Findings) {
		fmt.Fprintln(&b, oneLine(remainder(r.Findings[len(shown):])))
	}
	if len(r.Findings) > 0 && file != "" {
		fmt.Fprintf(&b, "For the evidence: %s\n", oneLine(shell.Join("linktest", "check", file)))
	}
	_, err := io.WriteString(w, b.String()+conclusion(run, r))
	return err
}

// conclusion returns the lines that end a verdict: the answers on suspects, what is open, the acceptance, and the
// verdict.
func conclusion(run *results.Run, r *diagnose.Result) string {
	var b strings.Builder
	b.WriteString(answers(run, r))
	for _, line := range OpenLines(r) {
		fmt.Fprintln(&b, oneLine(line))
	}
	if sheet := Acceptance(run, r); sheet != nil {
		fmt.Fprintf(&b, "Acceptance: %s. %s\n", sheet.Outcome, oneLine(sheet.inOneLine()))
	}
	fmt.Fprintf(&b, "Verdict: %s. %s\n", r.Verdict, oneLine(r.Reason))
	return b.String()
}
