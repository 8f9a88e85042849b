package views

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/internal/base/units"
	"linktest/internal/facts/alike"
	"linktest/results"
)

// The outcomes on an acceptance sheet.
const (
	Pass = "PASS"
	Fail = "FAIL"
	Open = "OPEN"
)

// Sheet is the acceptance sheet in words, for every format.
type Sheet struct {
	Outcome string // the worst of the lines'
	Lines   []SheetLine
}

// SheetLine is one criterion.
type SheetLine struct {
	Criterion, Test            string
	Required, Measured, Margin string
	Outcome                    string
	Hosts                      string // that fail it, as a Slurm host list
	Remarks                    []string
}

// SheetMethod says what the figures of a sheet are.
const SheetMethod = "Measured is the worst of the hosts, each with its best partners, and of the links between them. " +
	"OPEN means that the run shows neither that the criterion is met nor that it is missed."

// Acceptance returns the sheet of a run, or nil if it had no limits. Its last line is the
// verdict, so that a fabric which has a fault and meets its limits does not pass.
func Acceptance(run *results.Run, r *diagnose.Result) *Sheet {
	if len(r.Criteria) == 0 {
		return nil
	}
	sheet := &Sheet{Outcome: Pass}
	for _, c := range r.Criteria {
		sheet.Lines = append(sheet.Lines, limitLine(run, c, units.Style(r.Units)))
	}
	sheet.Lines = append(sheet.Lines, faultLine(r))
	for _, outcome := range []string{Open, Fail} {
		if slices.ContainsFunc(sheet.Lines, func(l SheetLine) bool { return l.Outcome == outcome }) {
			sheet.Outcome = outcome
		}
	}
	return sheet
}

func limitLine(run *results.Run, c diagnose.Criterion, style units.Style) SheetLine {
	const none = "none"
	line := SheetLine{Test: none, Required: "unknown", Measured: none,
		Margin: none, Outcome: strings.ToUpper(c.Outcome), Hosts: fold(c.Hosts), Remarks: c.Remarks}
	if c.Sweep != results.Unknown {
		line.Test = alike.TestOf(&run.Sweeps[c.Sweep]).String()
	}
	switch c.ID {
	case "min-bandwidth":
		line.Criterion = "Bandwidth"
	case "max-latency":
		line.Criterion = "Latency"
	case "max-tail":
		line.Criterion = "99th percentile"
	case "min-port-share":
		line.Criterion = "Share of the port's rate"
	default:
		line.Criterion = strings.ToUpper(c.ID[:1]) + c.ID[1:]
	}
	bound, format := "at least ", style.Rate
	if c.Unit == "s" {
		bound, format = "at most ", units.BriefTime
	}
	if c.Required != nil {
		line.Required = bound + format(*c.Required)
	}
	if c.Measured != nil {
		line.Measured = format(*c.Measured)
	}
	if c.Margin != nil {
		line.Margin = fmt.Sprintf("%+.1f%%", 100**c.Margin)
	}
	return line
}

func faultLine(r *diagnose.Result) SheetLine {
	faults := 0
	var hosts []string
	for _, f := range r.Findings {
		if f.Severity == diagnose.Fault {
			faults, hosts = faults+1, append(hosts, f.Hosts...)
		}
	}
	line := SheetLine{Criterion: "Faults", Test: "all", Required: "0", Measured: fmt.Sprint(faults), Outcome: Pass,
		Hosts: fold(hosts)}
	switch r.Verdict {
	case diagnose.Faulty:
		line.Outcome = Fail
	case diagnose.Inconclusive:
		line.Outcome, line.Remarks = Open, []string{r.Reason}
	}
	line.Remarks = append(line.Remarks, untestedLines(r)...)
	return line
}

func (s *Sheet) markdown(b *strings.Builder) {
	fmt.Fprintf(b, "\n## Acceptance: %s\n\n", s.Outcome)
	b.WriteString("| Criterion | Test | Required | Measured | Margin | Result | Hosts that fail it |\n")
	b.WriteString("|---|---|---|---|---|---|---|\n")
	var remarks strings.Builder
	for _, l := range s.Lines {
		hosts := ""
		if l.Hosts != "" {
			hosts = strings.ReplaceAll(code(l.Hosts), "|", `\|`)
		}
		fmt.Fprintf(b, "| %s | %s | %s | %s | %s | %s | %s |\n",
			text(l.Criterion), text(l.Test), l.Required, l.Measured, l.Margin, l.Outcome, hosts)
		for _, remark := range l.Remarks {
			fmt.Fprintf(&remarks, "- %s: %s\n", text(l.Criterion), text(remark))
		}
	}
	fmt.Fprintf(b, "\n%s\n", strings.TrimSpace(SheetMethod+"\n\n"+remarks.String()))
}

// inOneLine gives the margins, if they are few, and else counts the outcomes.
func (s *Sheet) inOneLine() string {
	const maxMargins = 4
	limits := s.Lines[:len(s.Lines)-1]
	var parts []string
	met := 0
	for _, l := range limits {
		parts = append(parts, fmt.Sprintf("%s: %s, required %s (%s).", l.Criterion, l.Measured, l.Required, l.Outcome))
		if l.Outcome == Pass {
			met++
		}
	}
	if len(limits) > maxMargins {
		parts = []string{fmt.Sprintf("%d of %d limits are met.", met, len(limits))}
	}
	if faults := s.Lines[len(limits)]; faults.Outcome == Fail {
		parts = append(parts, "Faults: "+faults.Measured+".")
	}
	return strings.Join(parts, " ")
}
