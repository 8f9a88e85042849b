package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"linktest/internal/base/exit"
	"linktest/internal/base/keep"
	"linktest/launcher/internal/profile"
	"linktest/pdfreport"
)

// outputs are the files that a run writes. An empty name is one that is not wanted.
type outputs struct {
	result, report, markdown, prometheus, junit string

	reportFollows bool   // the report is named after the result
	scratch       string // a temporary folder for the result when none is to be kept
	claims        []*keep.Claim
	note          func(string, ...any)
}

// folder returns where the result file goes.
func folder(p *profile.Profile, job string) (string, error) {
	name, err := profile.ExpandName(p.Output, job, time.Now())
	return filepath.Dir(name), err
}

// planOutputs names the outputs and makes sure that each can be written. It changes none of them.
func planOutputs(p *profile.Profile, job string, now time.Time, note func(string, ...any)) (outputs, error) {
	o := outputs{result: p.Output, report: p.Report, markdown: p.Markdown, prometheus: p.Prometheus, junit: p.JUnit, note: note}
	if expanded, err := profile.ExpandName(o.result, job, now); err == nil && resumedName(p, expanded) != expanded {
		o.result = resumedName(p, expanded)
	}
	if p.NoFile {
		o.result = ""
	} else if o.report == "" {
		o.report, o.reportFollows = reportName(o.result), !p.NoReport
	}
	if o.result != "" && pdfreport.CheckFormat(o.result) == nil {
		return o, exit.Usagef("--output names the result file, and %s looks like a report; name that with --report", o.result)
	}
	if p.NoReport {
		o.report = ""
	}
	if o.report != "" {
		if err := pdfreport.CheckFormat(o.report); err != nil {
			return o, exit.With(exit.Usage, err)
		}
	}
	taken := map[string]bool{}
	if own, err := filepath.Abs(p.Path); err == nil && p.Path != "" {
		taken[own] = true
	}
	for _, name := range []*string{&o.result, &o.report, &o.markdown, &o.prometheus, &o.junit} {
		if *name == "" {
			continue
		}
		var err error
		if *name, err = profile.ExpandName(*name, job, now); err != nil {
			return o, exit.With(exit.Usage, err)
		}
		absolute, err := filepath.Abs(*name)
		if err != nil {
			return o, err
		}
		if taken[absolute] {
			return o, exit.Usagef("%s is named for two purposes", *name)
		}
		taken[absolute] = true
		if err := CheckWritable(*name); err != nil {
			return o, err
		}
		if name == &o.result {
			continue
		}
		if err := keep.CheckNoResult(*name); err != nil {
			return o, err
		}
	}
	return o, nil
}

func reportName(result string) string { return strings.TrimSuffix(result, ".sion") + ".pdf" }

// CheckWritable makes sure that a file of this name could be made, without touching one that exists.
func CheckWritable(name string) error {
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() || strings.HasSuffix(name, "/") {
		return exit.Usagef("cannot write %s: it is a folder or a device, not a file", name)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		var trial *os.File
		if trial, err = os.CreateTemp(filepath.Dir(name), ".linktest-*"); err == nil {
			_, err = trial.WriteString("is there room?")
			if err = errors.Join(err, trial.Close(), os.Remove(trial.Name())); err == nil {
				return nil
			}
			return fmt.Errorf("cannot write %s: %w", name, cause(err))
		}
	}
	return exit.Usagef("cannot write %s: %w", name, cause(err))
}

// cause leaves out the name of the trial file.
func cause(err error) error {
	var path *fs.PathError
	if errors.As(err, &path) {
		return path.Err
	}
	return err
}

// resultFile returns the absolute path of a result file that does not exist.
func (o *outputs) resultFile() (string, error) {
	if o.result == "" {
		var err error
		if o.scratch, err = os.MkdirTemp("", "linktest-"); err != nil {
			return "", err
		}
		return o.stored(), nil
	}
	name, err := o.claim(o.result)
	if err != nil {
		return "", err
	}
	o.result = name
	if o.reportFollows {
		o.report = reportName(name)
	}
	return filepath.Abs(name)
}

// claim returns a name for a result, which no file has and which is the run's own until release.
func (o *outputs) claim(wanted string) (string, error) {
	c, err := keep.ClaimFree(wanted)
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", wanted, cause(err))
	}
	o.claims = append(o.claims, c)
	if c.Name != wanted {
		o.note("another run is writing %s, so this one writes %s", wanted, c.Name)
	}
	return c.Name, o.setAside(c.Name)
}

// stored returns where the result is.
func (o *outputs) stored() string {
	if o.scratch != "" {
		return filepath.Join(o.scratch, "result.sion")
	}
	return o.result
}

// post leaves a notice with the claim to the result.
func (o *outputs) post(notice string) {
	if len(o.claims) > 0 {
		o.claims[0].Post(notice)
	}
}

func (o *outputs) release() {
	for _, c := range o.claims {
		c.Release()
	}
	o.claims = nil
	if o.scratch != "" {
		_ = os.RemoveAll(o.scratch) // nothing depends on it
	}
}

// makeWay keeps an earlier report or summary.
func (o *outputs) makeWay(name string) error {
	if err := keep.CheckNoResult(name); err != nil {
		return err
	}
	return o.setAside(name)
}

func (o *outputs) setAside(name string) error {
	kept, err := keep.Aside(name)
	if kept != "" {
		o.note("kept the existing %s as %s", name, kept)
	}
	return err
}
