package submit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/slurm"
)

// Scheduler is a way to reach Slurm: its commands, or slurmrestd.
type Scheduler interface {
	// Describe returns what Submit would send.
	Describe(ctx context.Context, b slurm.Batch) (string, error)
	// Submit sends a job, once, and returns its id.
	Submit(ctx context.Context, b slurm.Batch) (string, error)
	// Status fails with slurm.ErrUnknownJob if asking again is of no use.
	Status(ctx context.Context, id string) (slurm.Status, error)
	// Output returns the path of a job's output on the cluster, or "".
	Output(ctx context.Context, id string) string
}

const (
	tick = 200 * time.Millisecond
	// The pause between questions grows with the wait, up to longestPause, to spare the controller.
	longestPause = 15 * time.Second
	// patience outlasts a restart of the controller, and is less than the 5 minutes for which it remembers a job.
	patience = 3 * time.Minute
)

// Wait follows a job to its end. It tells progress of each change of state, and passes on
// the job's output as far as that can be read from here. It returns nil if the run ended with
// status 0; else an error that carries the run's status, or says why there is none.
func Wait(ctx context.Context, s Scheduler, id string, progress io.Writer) error {
	var last slurm.Status
	var output follower
	started := time.Now()
	answered, due := started, started
	for {
		if !time.Now().Before(due) {
			status, err := s.Status(ctx, id)
			due = time.Now().Add(min(time.Since(started)/10, longestPause))
			switch {
			case err == nil:
				answered = time.Now()
				if output.path == "" && status.State != "PENDING" {
					output.path = s.Output(ctx, id)
				}
				readable := output.copyTo(progress)
				if status.Ended() || runEnded(status, &output) {
					if !readable && output.path != "" {
						fmt.Fprintf(progress, "the output of job %s is in %s, which cannot be read from here\n", id, output.path)
					}
					return outcome(id, status)
				}
				if line := describe(status); line != describe(last) {
					fmt.Fprintf(progress, "job %s: %s\n", id, line)
				}
				last = status
			case errors.Is(err, slurm.ErrUnknownJob) || time.Since(answered) > patience:
				return fmt.Errorf("lost track of job %s: %w", id, err)
			}
		}
		output.copyTo(progress)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(tick):
		}
	}
}

// runEnded reports whether the run of a job that is COMPLETING has its status. A job stays so until
// Slurm gives a dead node up, which takes minutes. An exit code of 0 alone says nothing: a job that
// was cancelled shows the same while its script still runs.
func runEnded(s slurm.Status, output *follower) bool {
	return s.State == "COMPLETING" && (s.Exit != 0 || bytes.HasPrefix(output.lastLine(), []byte("Verdict: healthy.")))
}

func describe(s slurm.Status) string {
	if s.State == "PENDING" && slices.Contains([]string{"PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit"}, s.Reason) {
		return fmt.Sprintf("PENDING (%s); it asks for more than the partition allows, and will not start by itself", s.Reason)
	}
	if s.State == "PENDING" && s.Reason != "" && s.Reason != "None" {
		return fmt.Sprintf("PENDING (%s)", s.Reason)
	}
	return s.State
}

func outcome(id string, s slurm.Status) error {
	switch status := exit.Status(s.Exit); {
	case s.State == "COMPLETED", s.State == "COMPLETING" && s.Exit == 0:
		return nil
	case s.State == "NODE_FAIL":
		return exit.With(exit.Fault, fmt.Errorf("job %s ended because a node failed", id))
	case s.State == "COMPLETING" && status > exit.NoAnswer:
		return fmt.Errorf("job %s: FAILED, with exit status %d", id, s.Exit)
	case s.State == "COMPLETING":
		return exit.With(status, fmt.Errorf("job %s: the run ended with exit status %d", id, s.Exit))
	case status > exit.OK && status <= exit.NoAnswer:
		return exit.With(status, fmt.Errorf("job %s: %s, with exit status %d", id, s.State, s.Exit))
	case s.State == "FAILED" && s.Exit != 0:
		return fmt.Errorf("job %s: FAILED, with exit status %d", id, s.Exit)
	}
	return exit.With(exit.NoAnswer, fmt.Errorf("job %s: %s before the run had an answer", id, s.State))
}

// follower reads a growing file.
type follower struct {
	path   string
	offset int64
	tail   []byte // the last of what was read
}

// Write keeps the tail.
func (f *follower) Write(p []byte) (int, error) {
	const longestLine = 4096
	f.tail = append(f.tail, p...)
	f.tail = f.tail[max(0, len(f.tail)-longestLine):]
	return len(p), nil
}

func (f *follower) lastLine() []byte {
	text := bytes.TrimRight(f.tail, "\n")
	return text[bytes.LastIndexByte(text, '\n')+1:]
}

// copyTo passes on what is new, and says whether the file could be read. It opens
// the file anew each time, which makes NFS look for changes.
func (f *follower) copyTo(w io.Writer) bool {
	if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(f.path)
	if err != nil {
		return false
	}
	defer file.Close()
	n, err := io.Copy(io.MultiWriter(w, f), io.NewSectionReader(file, f.offset, 1<<62))
	f.offset += n
	return err == nil
}
