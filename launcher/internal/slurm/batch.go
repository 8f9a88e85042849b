package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"linktest/internal/base/shell"
)

// Batch is a job to submit.
type Batch struct {
	Script  string
	Options [][]string // sbatch's words for each component; they beat the script's #SBATCH lines
}

// Status is how a submitted job stands.
type Status struct {
	State  string // such as PENDING, RUNNING or FAILED
	Reason string
	Exit   int // of the script; 0 if a signal ended it
}

// Ended says whether the job is over for good.
func (s Status) Ended() bool {
	return slices.Contains([]string{"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED",
		"BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY"}, s.State)
}

// ErrUnknownJob is the error for a job that never was, or that Slurm has forgotten.
var ErrUnknownJob = errors.New("is unknown to Slurm, or ended some minutes ago")

// ErrMaybeSubmitted goes with the error of a submission whose answer was lost.
var ErrMaybeSubmitted = errors.New("the job may have been submitted all the same, so look with squeue before trying again")

// Sbatch submits and follows jobs with Slurm's commands.
type Sbatch struct {
	Stderr io.Writer // takes sbatch's warnings
}

func (b Batch) argv() []string {
	argv := []string{"sbatch", "--parsable"}
	for i, words := range b.Options {
		if i > 0 {
			argv = append(argv, ":")
		}
		argv = append(argv, words...)
	}
	return argv
}

// Describe returns the command and the script that Submit would send.
func (Sbatch) Describe(_ context.Context, b Batch) (string, error) {
	return shell.Join(b.argv()...) + "\n" + b.Script, nil
}

var submitted = regexp.MustCompile(`(?m)^([0-9]+)(;.*)?$`)

// Submit returns the new job's id.
func (s Sbatch) Submit(ctx context.Context, b Batch) (string, error) {
	out, warnings, err := converse(ctx, b.Script, b.argv())
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("%w; %w", err, ErrMaybeSubmitted)
	}
	if err != nil {
		return "", err
	}
	fmt.Fprint(s.Stderr, warnings)
	id := submitted.FindStringSubmatch(out)
	if id == nil {
		return "", fmt.Errorf("sbatch printed no job id: %q", out)
	}
	if cluster := strings.TrimPrefix(id[2], ";"); cluster != "" {
		// After --clusters, the same id is somebody else's job here.
		err = os.Setenv("SLURM_CLUSTERS", cluster)
	}
	return id[1], err
}

// Status asks how a job stands.
func (Sbatch) Status(ctx context.Context, id string) (Status, error) {
	rows, err := jobRows(ctx, id, "State", "exit_code", "Reason")
	if err != nil {
		return Status{}, err
	}
	// Older releases print a wait status, newer ones STATUS:SIGNAL.
	number, _, split := strings.Cut(rows[0][1], ":")
	code, _ := strconv.Atoi(number)
	if !split {
		code = max(0, syscall.WaitStatus(code).ExitStatus())
	}
	return Status{State: rows[0][0], Reason: rows[0][2], Exit: code}, nil
}

var stdoutField = regexp.MustCompile(`(?m)^\s+StdOut=(.*)$`)

// Output returns the file that takes a job's output, or "" if that cannot be told.
func (Sbatch) Output(ctx context.Context, id string) string {
	out, _ := call(ctx, "scontrol", "show", "job", id)
	if m := stdoutField.FindStringSubmatch(out); m != nil {
		return strings.TrimSpace(m[1])
	}
	return ""
}
