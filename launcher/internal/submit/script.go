package submit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"linktest/internal/base/exit"
	"linktest/internal/base/keep"
	"linktest/internal/base/shell"
	"linktest/launcher/internal/slurm"
)

// Request is a run to submit.
type Request struct {
	Flags    []string      // for `linktest run`
	Options  [][]string    // sbatch's words for each component; they beat the profile's
	LeftOut  slurm.LeftOut // for the user to see
	Untested slurm.LeftOut // those of them that were asked for, to be recorded in the result
	Warnings []string

	name, profile string
	directives    [][]string
}

// NewRequest takes a valid profile's path and text, and words for sbatch in which ":" starts a further component.
func NewRequest(path, profile string, words []string) (*Request, error) {
	d, err := slurm.ParseDirectives(profile)
	if err != nil {
		return nil, exit.Usagef("%s, %w", path, err)
	}
	r := &Request{Options: [][]string{nil}, name: filepath.Base(path), profile: profile, directives: d.Components}
	for _, warning := range d.Ignored {
		r.Warnings = append(r.Warnings, path+", "+warning)
	}
	for _, word := range words {
		if last := len(r.Options) - 1; word == ":" {
			r.Options = append(r.Options, nil)
		} else {
			r.Options[last] = append(r.Options[last], word)
		}
	}
	for len(r.directives) < len(r.Options) {
		r.directives = append(r.directives, nil)
	}
	return r, nil
}

// WithOnly returns a copy whose run has these flags and no other settings. The profile's lines for Slurm stay.
func (r *Request) WithOnly(flags []string) *Request {
	other := *r
	other.Flags, other.profile, other.Options = flags, "", nil
	for _, words := range r.Options {
		other.Options = append(other.Options, slices.Clone(words))
	}
	return &other
}

// Heterogeneous says whether the job has several components.
func (r *Request) Heterogeneous() bool { return len(r.directives) > 1 }

// Option returns the value that an option of sbatch has for the first component, or "".
func (r *Request) Option(name string) string {
	var inherited []string // between the two in rank
	for _, option := range []string{"partition", "reservation"} {
		if value := os.Getenv("SBATCH_" + strings.ToUpper(option)); value != "" {
			inherited = append(inherited, "--"+option+"="+value)
		}
	}
	return lastValue(slices.Concat(r.directives[0], inherited, r.Options[0]), name)
}

// lastValue returns what sbatch would take from its words for an option, or "".
func lastValue(words []string, name string) string {
	options, _ := slurm.ParseOptions(words, false)
	for _, option := range slices.Backward(options) {
		if option.Name == name {
			return option.Value
		}
	}
	return ""
}

// Sized says whether the job says how large it is.
func (r *Request) Sized() bool {
	return r.Heterogeneous() || r.Option("nodes")+r.Option("nodelist")+r.Option("ntasks")+r.Option("ntasks-per-node") != ""
}

// On puts the job on exactly these nodes, whatever the profile asks for.
func (r *Request) On(nodes string, count int) {
	r.Options[0] = append(r.Options[0], "--nodelist="+nodes, fmt.Sprintf("--nodes=%d", count))
	if r.Option("ntasks") != "" {
		// The profile's total was meant for other nodes.
		perNode := 1
		_, _ = fmt.Sscan(r.Option("ntasks-per-node"), &perNode)
		r.Options[0] = append(r.Options[0], fmt.Sprintf("--ntasks=%d", count*perNode))
	}
}

// Batch returns the job. Its script holds the profile, so that it needs no file of the
// submitter's, and runs this very program if the first node has it, else the one on PATH.
func (r *Request) Batch() (slurm.Batch, error) {
	if err := r.checkLogs(); err != nil {
		return slurm.Batch{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return slurm.Batch{}, err
	}
	var s strings.Builder
	s.WriteString("#!/bin/sh\n")
	for i, words := range r.directives {
		if i > 0 {
			s.WriteString("#SBATCH hetjob\n")
		}
		// A requeued job would start again and again on a fabric that kills nodes.
		s.WriteString(slurm.Directive("--job-name="+strings.Join(strings.Fields(r.name), " "), "--no-kill", "--no-requeue"))
		s.WriteString(slurm.Directive(words...))
	}
	if sbatch, err := exec.LookPath("sbatch"); err == nil {
		fmt.Fprintf(&s, "export PATH=%s:\"$PATH\"\n", shell.Join(filepath.Dir(sbatch)))
	}
	if len(r.Untested) > 0 {
		fmt.Fprintf(&s, "export %s\n", shell.Join(r.Untested.Variable()))
	}
	end := "PROFILE"
	for strings.Contains(r.profile, end) {
		end += fmt.Sprint(len(end))
	}
	fmt.Fprintf(&s, "program=%s\n[ -x \"$program\" ] || program=linktest\n", shell.Join(self))
	fmt.Fprintf(&s, "exec \"$program\" %s <<'%s'\n%s\n%[2]s\n",
		shell.Join(append([]string{"run", "/dev/stdin"}, r.Flags...)...), end, settings(r.profile))
	return slurm.Batch{Script: s.String(), Options: r.Options}, nil
}

// checkLogs refuses a result as the job's output, which Slurm would empty.
func (r *Request) checkLogs() error {
	for _, option := range []string{"output", "error"} {
		name := r.Option(option)
		if name == "" {
			continue
		}
		if !filepath.IsAbs(name) {
			name = filepath.Join(r.Option("chdir"), name)
		}
		if err := keep.CheckNoResult(name); err != nil {
			return fmt.Errorf("sbatch's --%s: %w", option, err)
		}
	}
	return nil
}

// settings returns a profile without the comments at its top, which hold the lines for Slurm.
func settings(profile string) string {
	for line := range strings.Lines(profile) {
		if text := strings.TrimSpace(line); text != "" && text[0] != '#' {
			break
		}
		profile = profile[len(line):]
	}
	return strings.TrimSuffix(profile, "\n")
}
