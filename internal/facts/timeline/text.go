package timeline

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"linktest/internal/base/changepoint"
	"linktest/internal/base/units"
)

const (
	// maxShown changes of one state are printed; the rest are counted.
	maxShown = 20
	// courseWidth is how many marks a course has in text. Each then stands for the worst of some runs.
	courseWidth = 73
)

// Legend explains the marks of a course.
const Legend = "In a course, X is faulty, - slower and + faster than in its own past, . healthy, and ? not tested."

// Heading names the changes that have the state.
func (s State) Heading() string {
	return map[State]string{Persists: "Faulty or slower now", Intermittent: "Now and then", Repaired: "Repaired",
		Improved: "Faster"}[s]
}

// In returns the changes that have a state.
func (h *History) In(state State) (changes []Change) {
	for _, c := range h.Changes {
		if c.State == state {
			changes = append(changes, c)
		}
	}
	return changes
}

// Span says which runs the history has.
func (h *History) Span() string {
	verdicts := map[string]int{}
	for _, r := range h.Runs {
		verdicts[r.Verdict]++
	}
	return fmt.Sprintf("%s from %s to %s: %d healthy, %d faulty, %d inconclusive.", units.Count(len(h.Runs), "run"),
		h.Runs[0].Started.Format(time.DateOnly), h.Runs[len(h.Runs)-1].Started.Format(time.DateOnly),
		verdicts["healthy"], verdicts["faulty"], verdicts["inconclusive"])
}

// Conclusion counts the changes.
func (h *History) Conclusion() string {
	var counts []string
	for _, state := range States() {
		if n := len(h.In(state)); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", strings.ToLower(state.Heading())))
		}
	}
	longest := 0
	for _, d := range h.Fabric {
		longest = max(longest, d.Runs)
	}
	text := "No change."
	if len(counts) > 0 {
		text = units.Count(len(h.Changes), "change") + ": " + strings.Join(counts, ", ") + "."
	}
	if longest < changepoint.LeastValues {
		text += fmt.Sprintf(" Only faults show so far: a small loss takes %d like runs between hosts.",
			changepoint.LeastValues)
	}
	return text
}

// Describe says how the usual host fared.
func (h *History) Describe(d *Drift) string {
	last := h.Units.Speed(d.MessageBytes, d.Last)
	if d.Runs == 1 {
		return fmt.Sprintf("%s: %s in its only run", d.Test, last)
	}
	drift := units.Contrast(d.MessageBytes, d.Last/d.First)
	if strings.HasPrefix(drift, "0%") {
		drift = "the same"
	}
	return fmt.Sprintf("%s: %s at first, %s at last (%s), over %d runs", d.Test,
		h.Units.Speed(d.MessageBytes, d.First), last, drift, d.Runs)
}

// Write prints the history for people.
func (h *History) Write(w io.Writer) error {
	var b strings.Builder
	line := func(text string) {
		// A name from a file must neither start a line nor steer a terminal.
		b.WriteString(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ") + "\n")
	}
	line(h.Span())
	if len(h.Fabric) > 0 {
		b.WriteString("\nThe whole fabric\n")
	}
	for i := range h.Fabric {
		line("  " + h.Describe(&h.Fabric[i]))
	}
	for _, state := range States() {
		changes := h.In(state)
		if len(changes) > 0 {
			b.WriteString("\n" + state.Heading() + "\n")
		}
		for _, c := range changes[:min(len(changes), maxShown)] {
			line("  " + c.Summary)
			line("      " + c.When)
			line("      " + condensed(c.Course))
		}
		if more := len(changes) - maxShown; more > 0 {
			line(fmt.Sprintf("  and %d more; --json lists them all", more))
		}
	}
	line("")
	if len(h.Changes) > 0 {
		line(Legend)
	}
	line(h.Conclusion())
	_, err := io.WriteString(w, b.String())
	return err
}

// condensed shortens a course to courseWidth.
func condensed(course string) string {
	each := (len(course) + courseWidth - 1) / courseWidth
	if each == 1 {
		return course
	}
	marks := []Mark(strings.Repeat(string(Unknown), (len(course)+each-1)/each))
	for run, m := range []Mark(course) {
		if Gravity(m) > Gravity(marks[run/each]) {
			marks[run/each] = m
		}
	}
	return fmt.Sprintf("%s  (%d runs a mark)", marks, each)
}

// Name is the file and the day of a run.
func (r *Run) Name() string { return r.File + " (" + r.Started.Format(time.DateOnly) + ")" }
