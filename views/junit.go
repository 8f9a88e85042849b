package views

import (
	"encoding/xml"
	"strings"

	"linktest/diagnose"
	"linktest/results"
)

type suite struct {
	Name      string     `xml:"name,attr"`
	Tests     int        `xml:"tests,attr"`
	Failures  int        `xml:"failures,attr"`
	Errors    int        `xml:"errors,attr"`
	Skipped   int        `xml:"skipped,attr"`
	Timestamp string     `xml:"timestamp,attr,omitempty"`
	Cases     []testCase `xml:"testcase"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Failure *outcome `xml:"failure"`
	Error   *outcome `xml:"error"`
	Skipped *outcome `xml:"skipped"`
}

type outcome struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit saves JUnit XML with one test for the verdict and one for each host.
// An inconclusive run is an error, and a host without a verdict is skipped.
func WriteJUnit(path string, run *results.Run, r *diagnose.Result) error {
	var text strings.Builder
	if err := Write(&text, run, r); err != nil {
		return err
	}
	s := suite{Name: "linktest", Tests: 1 + len(r.Hosts), Cases: []testCase{{Class: "linktest", Name: "verdict"}}}
	if !run.Started.IsZero() {
		s.Timestamp = run.Started.UTC().Format("2006-01-02T15:04:05")
	}
	switch r.Verdict {
	case diagnose.Faulty:
		s.Failures, s.Cases[0].Failure = 1, &outcome{r.Reason, text.String()}
	case diagnose.Inconclusive:
		s.Errors, s.Cases[0].Error = 1, &outcome{r.Reason, text.String()}
	}
	faults := map[string]*outcome{}
	for _, f := range r.Findings {
		fault := &outcome{f.Summary, strings.Join(details(f), "\n")}
		for _, host := range f.Hosts {
			if faults[host] == nil {
				faults[host] = fault
			}
		}
	}
	for _, h := range r.Hosts {
		c := testCase{Class: "linktest.hosts", Name: h.Name}
		switch h.Verdict {
		case diagnose.Faulty:
			s.Failures, c.Failure = s.Failures+1, faults[h.Name]
		case diagnose.Inconclusive:
			s.Skipped, c.Skipped = s.Skipped+1, &outcome{Message: whyOpen(r, h.Name)}
		}
		s.Cases = append(s.Cases, c)
	}
	for _, untested := range r.Untested {
		s.Tests, s.Skipped = s.Tests+1, s.Skipped+1
		s.Cases = append(s.Cases, testCase{Class: "linktest.untested", Name: "untested " + untested.Node,
			Skipped: &outcome{Message: untested.Reason}})
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   suite    `xml:"testsuite"`
	}{Suite: s}, "", "  ")
	if err != nil {
		return err
	}
	return save(path, []byte(xml.Header+string(data)+"\n"))
}
