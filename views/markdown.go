package views

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/internal/base/keep"
	"linktest/results"
)

var markup = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
	"<", `\<`, ">", `\>`, "&", `\&`, "|", `\|`, "#", `\#`, "~", `\~`, "$", `\$`)

// WriteMarkdown saves a summary for a ticket. The commands, which check the
// result file again, follow the run's own under "To reproduce".
func WriteMarkdown(path string, run *results.Run, r *diagnose.Result, commands ...string) error {
	var b strings.Builder
	item := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&b, "- %s: %s\n", name, text(value))
		}
	}
	fmt.Fprintf(&b, "# linktest verdict: %s\n\n%s\n\n", r.Verdict, text(r.Reason))
	item("Title", run.Settings.Title)
	item("Cluster", run.Job.Cluster)
	item("Job", run.Job.ID)
	if !run.Started.IsZero() {
		item("Started", run.Started.UTC().Format(time.RFC3339))
	}
	var all, faulty []string
	for _, h := range r.Hosts {
		all = append(all, h.Name)
	}
	// A fault may name a host that took no part.
	for _, f := range r.Findings {
		if f.Severity == diagnose.Fault {
			faulty = append(faulty, f.Hosts...)
		}
	}
	faulty = slices.Compact(slices.Sorted(slices.Values(faulty)))
	fmt.Fprintf(&b, "- Hosts tested (%d): %s\n", len(all), code(fold(all)))
	if len(faulty) > 0 {
		fmt.Fprintf(&b, "- Hosts named in faults (%d): %s\n", len(faulty), code(fold(faulty)))
	}
	for _, line := range OpenLines(r) {
		fmt.Fprintf(&b, "- %s\n", text(line))
	}
	if sheet := Acceptance(run, r); sheet != nil {
		sheet.markdown(&b)
	}
	for i, f := range r.Findings {
		if i == maxShown {
			fmt.Fprintf(&b, "\n%s\n", text(remainder(r.Findings[i:])))
			break
		}
		fmt.Fprintf(&b, "\n## %s: %s\n\n", Label(f), text(f.Summary))
		for _, line := range details(f) {
			fmt.Fprintf(&b, "- %s\n", text(line))
		}
	}
	if script := strings.TrimSpace(run.Settings.Command + "\n" + strings.Join(commands, "\n")); script != "" {
		fence := backticks(script, 3)
		fmt.Fprintf(&b, "\n## To reproduce\n\n%ssh\n%s\n%s\n", fence, script, fence)
	}
	return save(path, []byte(b.String()))
}

// text keeps what a user wrote from being read as markup.
func text(s string) string { return markup.Replace(oneLine(s)) }

// code sets text so that it can be copied as it stands.
func code(text string) string {
	fence := backticks(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + oneLine(text) + fence
}

// backticks returns a fence that text cannot close.
func backticks(text string, least int) string {
	fence := strings.Repeat("`", least)
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence
}

// save replaces a file at once, so that a reader never sees half of it.
func save(path string, data []byte) error {
	err := keep.Replace(path, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
