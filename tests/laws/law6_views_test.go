package laws

import (
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/results"
	"linktest/tests/plain"
	"linktest/views"
)

// shown is what each view shows for a verdict.
var shown = map[diagnose.Verdict]struct {
	status              exit.Status
	sheet               string
	junitRun, junitHost string // the element within the test case
}{
	diagnose.Healthy:      {exit.OK, views.Pass, "", ""},
	diagnose.Inconclusive: {exit.NoAnswer, views.Open, "error", "skipped"},
	diagnose.Faulty:       {exit.Fault, views.Fail, "failure", "failure"},
}

// troubles give a result something that its views could disagree on.
var troubles = map[string]func(*subject){
	"as it is":                    func(*subject) {},
	"with a limit that all meet":  func(s *subject) { s.setLimits(1, 2) },
	"with a limit that some miss": func(s *subject) { s.setLimits(0.9, 1) },
	"with a limit that all miss, and stopped early": func(s *subject) {
		s.setLimits(0, 0.5)
		s.run.Complete = false
	},
	"with a failed cell": func(s *subject) {
		cells := slices.DeleteFunc(s.measurements(), func(m measurement) bool { return m.first != nil })
		if len(cells) > 0 {
			c := cells[s.rng.IntN(len(cells))]
			c.Status, c.Cause, c.Samples = results.Failed, results.Timeout, 0
		}
	},
}

// All views agree. A failed criterion, a failed connection or a host that is not cleared never stands beside healthy.
func TestLaw6ViewsAgree(t *testing.T) {
	overAll(t, func(s *subject) {
		for _, name := range slices.Sorted(maps.Keys(troubles)) {
			troubled := s.clone()
			troubles[name](troubled)
			r := troubled.check()
			wrong := slices.Concat(troubled.inJSON(r), troubled.besideVerdict(r), troubled.forPeople(r),
				troubled.inJUnit(r), troubled.inMetrics(r))
			if len(wrong) > 0 {
				s.Errorf("%s: %s\n%s", name, strings.Join(wrong, "; "), troubled.text(r))
			}
		}
	})
}

// setLimits limits latency and bandwidth to a quantile of the times, multiplied by a factor.
func (s *subject) setLimits(share, factor float64) {
	smallest, largest := int64(math.MaxInt64), int64(0)
	for i, sweep := range s.run.Sweeps {
		seconds := factor * s.quantile(i, share)
		if math.IsNaN(seconds) {
			continue
		}
		if sweep.MessageBytes < smallest {
			smallest, s.run.Settings.Limits.MaxLatency = sweep.MessageBytes, seconds
		}
		if sweep.MessageBytes > largest {
			largest, s.run.Settings.Limits.MinBandwidth = sweep.MessageBytes, sweep.Bandwidth(seconds)
		}
	}
}

// disagreements are sentences.
type disagreements []string

func (d *disagreements) unless(agrees bool, format string, args ...any) {
	if !agrees {
		*d = append(*d, fmt.Sprintf(format, args...))
	}
}

func (s *subject) inJSON(r *diagnose.Result) (d disagreements) {
	answer, err := plain.AnswerOf(r)
	must(s.T, err)
	want := diagnose.Healthy
	if slices.ContainsFunc(answer.Findings, func(f diagnose.Finding) bool { return f.Severity == diagnose.Fault }) {
		want = diagnose.Faulty
	} else if len(answer.Open) > 0 {
		want = diagnose.Inconclusive
	}
	d.unless(answer.Verdict == want, "the faults and open items of the JSON make it %s", want)
	return d
}

func (s *subject) besideVerdict(r *diagnose.Result) (d disagreements) {
	healthy, faulty := r.Verdict == diagnose.Healthy, r.Verdict == diagnose.Faulty
	for _, c := range r.Criteria {
		d.unless(c.Outcome != "fail" || faulty, "%s fails", c.ID)
	}
	hosts := map[diagnose.Verdict]int{}
	for _, h := range r.Hosts {
		hosts[h.Verdict]++
	}
	d.unless(hosts[diagnose.Faulty] == 0 || faulty, "a host is faulty")
	d.unless(hosts[diagnose.Healthy] == len(r.Hosts) || !healthy, "a host is not cleared")
	failed := slices.ContainsFunc(s.measurements(), func(m measurement) bool { return m.Status == results.Failed })
	d.unless(!failed || !healthy, "a cell failed")
	return d
}

func (s *subject) forPeople(r *diagnose.Result) (d disagreements) {
	want := shown[r.Verdict]
	status := views.Status(r)
	d.unless(status == want.status, "it ends with %v", status)
	text := "\n" + s.text(r)
	d.unless(strings.Contains(text, "\nVerdict: "+string(r.Verdict)), "the text has another verdict")
	d.unless(strings.Contains(text, "\nfault (") == (r.Verdict == diagnose.Faulty), "the text's faults do not fit")
	if sheet := views.Acceptance(s.run, r); sheet != nil {
		d.unless(sheet.Outcome == want.sheet, "the sheet says %s", sheet.Outcome)
	}
	return d
}

func (s *subject) written(write func(string, *results.Run, *diagnose.Result) error, r *diagnose.Result) []byte {
	path := filepath.Join(s.TempDir(), "view")
	must(s.T, write(path, s.run, r))
	data, err := os.ReadFile(path)
	must(s.T, err)
	return data
}

func (s *subject) inJUnit(r *diagnose.Result) (d disagreements) {
	var file struct {
		Cases []struct {
			Name    string                     `xml:"name,attr"`
			Outcome struct{ XMLName xml.Name } `xml:",any"`
		} `xml:"testsuite>testcase"`
	}
	must(s.T, xml.Unmarshal(s.written(views.WriteJUnit, r), &file))
	got := map[string]string{}
	for _, c := range file.Cases {
		got[c.Name] = c.Outcome.XMLName.Local
	}
	want := map[string]string{"verdict": shown[r.Verdict].junitRun}
	for _, h := range r.Hosts {
		want[h.Name] = shown[h.Verdict].junitHost
	}
	for _, untested := range r.Untested {
		want["untested "+untested.Node] = "skipped"
	}
	d.unless(maps.Equal(got, want), "JUnit has %q and not %q", got, want)
	return d
}

func (s *subject) inMetrics(r *diagnose.Result) (d disagreements) {
	lines := strings.Split(string(s.written(views.WritePrometheus, r)), "\n")
	expect := func(metric, label, value string, set bool) {
		line := fmt.Sprintf("linktest_%s{%s=%q} %d", metric, label, value, map[bool]int{true: 1}[set])
		d.unless(slices.Contains(lines, line), "the metrics lack %s", line)
	}
	for _, v := range bestFirst {
		expect("verdict", "verdict", string(v), v == r.Verdict)
	}
	for _, h := range r.Hosts {
		expect("host_faulty", "host", h.Name, h.Verdict == diagnose.Faulty)
		expect("host_healthy", "host", h.Name, h.Verdict == diagnose.Healthy)
	}
	return d
}
