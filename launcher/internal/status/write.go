package status

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"linktest/diagnose"
	"linktest/internal/base/hostlist"
	"linktest/internal/base/shell"
	"linktest/internal/base/units"
	"linktest/internal/facts/hosts"
	"linktest/launcher/internal/resultfile"
	"linktest/results"
	"linktest/views"
)

// IsLive reports whether the run in a result is still going on.
func IsLive(run *results.Run, path string) bool {
	_, held := read(path)
	unclosed := !run.Complete && len(run.Warnings) > 0
	return held && unclosed
}

// Job is what Slurm says of a run's job.
type Job int

// The states of a job.
const (
	Running Job = iota // or nothing is known of it
	Suspended
	Ended
)

// Write prints where the run in a result stands. If its job is known to be over, the run is not taken for live.
func Write(w io.Writer, path string, job Job) error {
	notice, _ := read(path)
	run, closeFile, err := resultfile.Open(path)
	if err != nil {
		return err
	}
	defer closeFile() //nolint:errcheck // only read
	var b strings.Builder
	field := func(label, text string) {
		fmt.Fprintf(&b, "%-13s %s\n", label, strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
	}
	field("Result", path)
	field("Ranks", fmt.Sprint(len(run.Ranks), " on ",
		units.Count(len(hosts.Group(hosts.Names(run.Ranks)).Names), "host")))
	live := IsLive(run, path) && job != Ended
	switch {
	case live:
		state := "running: "
		if job == Suspended {
			state = "suspended: "
		}
		field("Phase", state+cmp.Or(notice.Phase, "measuring"))
		field("Progress", fmt.Sprintf("%.0f%%, last saved %v ago", 100*notice.Done, since(run.Written)))
		field("Time left", notice.outlook(job))
	case run.Complete:
		field("Phase", "complete")
	default:
		if len(run.Warnings) > 0 {
			run.Stopped = "it was killed or ran out of disk, or its file was damaged"
		}
		field("Phase", "incomplete: "+run.Stopped)
		if run.Tool == "linktest" {
			field("To go on", resumeCommand(run, path))
		}
	}
	var measured, failed int64
	for sweep := range run.Sweeps {
		sum, err := run.Summarize(sweep)
		if err != nil {
			return err
		}
		measured, failed = measured+sum.Measured, failed+sum.Failed
	}
	field("Cells", fmt.Sprintf("%d measured, %d failed", measured, failed))
	r, err := resultfile.Judge(run, path, diagnose.Options{})
	if err != nil {
		return err
	}
	field("Suspects", suspects(r))
	if _, err := io.WriteString(w, b.String()); err != nil {
		return err
	}
	if live {
		r.Reason = SoFar(r)
	}
	return views.WriteBrief(w, run, r, path)
}

// SoFar is the reason for the verdict on a run that is still going on.
func SoFar(r *diagnose.Result) string {
	if r.Verdict == diagnose.Faulty {
		return "The run is live, and its retests may change this: " + r.Reason
	}
	return "The run is live, and has shown no fault so far."
}

func since(t time.Time) time.Duration { return max(time.Since(t), 0).Round(time.Second) }

func (n Notice) outlook(job Job) string {
	switch {
	case n.At.IsZero():
		return "not known yet"
	case job == Suspended:
		return n.TimeLeft(0) + ", once the job is resumed"
	case !n.Deadline.IsZero() && n.Sweeps > 0 && n.At.Add(n.Sweeps).After(n.Deadline):
		return fmt.Sprintf("%s, but the job's time limit stops the sweeps in %v", n.TimeLeft(time.Since(n.At)),
			max(time.Until(n.Deadline), 0).Round(time.Second))
	}
	return n.TimeLeft(time.Since(n.At))
}

func resumeCommand(run *results.Run, path string) string {
	if run.Job.ID != "" {
		return shell.Join("linktest", "submit", "--resume", path)
	}
	return shell.Join("linktest", "run", "--resume", path)
}

// suspects names the hosts and switches of faults, and of warnings that may become faults.
func suspects(r *diagnose.Result) string {
	var names []string
	for _, f := range r.Findings {
		doubt := f.Severity == diagnose.Warning && f.Slowdown != nil && f.Kind != diagnose.KindCongestion
		if f.Severity == diagnose.Fault || doubt {
			names = append(append(names, f.Hosts...), f.Switches...)
		}
	}
	return cmp.Or(hostlist.Fold(hostlist.Sorted(names)), "none")
}
