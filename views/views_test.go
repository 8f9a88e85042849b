package views

import (
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/harness"
)

const odd = "n\"3\\ <b>`$(x)`\n# \x1b[2J\xff"

func sample() (*results.Run, *diagnose.Result) {
	run := &results.Run{Started: time.Unix(1700000000, 0), Settings: results.Settings{Title: odd, Command: "linktest run --title '```'"}}
	return run, &diagnose.Result{Verdict: diagnose.Faulty, Reason: odd + " is slow.",
		Hosts: []diagnose.Host{{Name: "n1", Verdict: diagnose.Healthy, Slowdown: 1}, {Name: "n2", Verdict: diagnose.Inconclusive, Slowdown: math.NaN()},
			{Name: odd, Verdict: diagnose.Faulty, Slowdown: 2.5}},
		Findings: []diagnose.Finding{{Kind: diagnose.KindHost, Severity: diagnose.Fault, Hosts: []string{odd}, Summary: odd + " is slow",
			Evidence: []string{"All its pairs are."}, Alternatives: []string{"its leaf"}, Remedy: "Check it."}}}
}

// written returns the file that write leaves in place of an older one, with nothing beside it.
func written(t *testing.T, write func(path string, run *results.Run, r *diagnose.Result) error) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	if err := os.WriteFile(path, []byte("older"), 0o644); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	run, r := sample()
	if err := write(path, run, r); err != nil {
		t.Fatal(err)
	}
	old := make([]byte, 99)
	n, _ := reader.Read(old)
	text, err := os.ReadFile(path)
	if files, _ := os.ReadDir(filepath.Dir(path)); err != nil || len(files) != 1 || string(old[:n]) != "older" {
		t.Fatalf("error %v, files %v; one who had it open reads %q", err, files, old[:n])
	}
	return string(text)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%s", part, text)
		}
	}
}

func TestText(t *testing.T) {
	run, r := sample()
	for i := range maxShown + 2 {
		r.Findings = append(r.Findings, diagnose.Finding{Kind: diagnose.KindHost, Severity: diagnose.Fault, Hosts: []string{fmt.Sprint("cn", 10+i)}})
	}
	var b strings.Builder
	if err := Write(&b, run, r); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSuffix(b.String(), "\n"), "\n")
	if len(lines) != maxShown+5 || !strings.HasPrefix(lines[len(lines)-1], "Verdict: faulty. ") || strings.Contains(b.String(), "\x1b") {
		t.Errorf("%q", lines)
	}
	contains(t, b.String(), "3 more findings, on cn[29-31]", "apart from: its leaf.", "Remedy: Check it.")
}

func TestMarkdownKeepsNamesText(t *testing.T) {
	text := written(t, func(path string, run *results.Run, r *diagnose.Result) error {
		return WriteMarkdown(path, run, r, "linktest check a.sion")
	})
	contains(t, text, "# linktest verdict: faulty\n", "- All its pairs are.\n", "- Title: n\"3\\\\ \\<b\\>\\`\\$(x)\\` \\# ",
		"``````sh\nlinktest run --title '```'\nlinktest check a.sion\n``````\n")
}

func TestPrometheus(t *testing.T) {
	text := written(t, WritePrometheus)
	contains(t, text, "linktest_verdict{verdict=\"faulty\"} 1\n", "linktest_host_healthy{host=\"n2\"} 0\n", "linktest_run_start_timestamp_seconds 1.7e+09\n",
		`linktest_host_slowdown_ratio{host="n\"3\\ <b>`)
	if strings.Contains(text, "NaN") {
		t.Error(text)
	}
	harness.Need(t, "promtool")
	cmd := harness.Command(t, ".", "promtool", "check", "metrics")
	cmd.Stdin = strings.NewReader(text)
	harness.Start(t, cmd)().Want(t, 0)
}

func TestJUnit(t *testing.T) {
	text := written(t, WriteJUnit)
	var parsed struct {
		Cases []struct {
			Name    string  `xml:"name,attr"`
			Failure *string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(text), &parsed); err != nil || len(parsed.Cases) != 4 {
		t.Fatalf("%v\n%s", err, text)
	}
	if c := parsed.Cases; c[0].Failure == nil || c[1].Failure != nil || c[3].Failure == nil || !strings.HasPrefix(c[3].Name, odd[:16]) {
		t.Error(text)
	}
	contains(t, text, `tests="4" failures="2" errors="0" skipped="1"`)
}

func TestBriefTextFitsAScreen(t *testing.T) {
	for _, faults := range []int{1, 7, 19, 20, 500} {
		r := &diagnose.Result{Verdict: diagnose.Faulty}
		for i := range faults {
			r.Findings = append(r.Findings, diagnose.Finding{Kind: diagnose.KindHost, Severity: diagnose.Fault,
				Summary: fmt.Sprint("slow ", i), Evidence: []string{"proof"}, Cause: diagnose.CauseRate,
				Remedy: "Mend it."})
		}
		var b strings.Builder
		if err := WriteBrief(&b, new(results.Run), r, "r.sion"); err != nil {
			t.Fatal(err)
		}
		text := b.String()
		if strings.Count(text, "\n") > screenLines+1 || strings.Contains(text, "proof") {
			t.Errorf("%d faults give\n%s", faults, text)
		}
		contains(t, text, "fault (host): slow 0\n", "linktest check r.sion\nVerdict: faulty")
		if faults < screenLines {
			contains(t, text, fmt.Sprint("slow ", faults-1))
		} else {
			contains(t, text, fmt.Sprint(faults-screenLines+2, " more findings"))
		}
	}
}
