package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"linktest/tests/plain"
)

// peerTimeout is far more than the check of a few dozen hosts takes.
const peerTimeout = time.Minute

// scorePeer returns the peer's columns that a run counts in, and prints the run if the peer does better:
// if it alone is right, or names a part that we miss.
func (s *scorer) scorePeer(o *outcome) ([]string, error) {
	answer, err := ask(s.peer, o.Trial)
	if err != nil {
		return nil, err
	}
	theirs := o.Judge(answer)
	var columns []string
	if len(theirs) == 0 {
		columns = append(columns, peerRight)
	}
	avoided := slices.DeleteFunc(slices.Clone(o.mistakes), func(m plain.Mistake) bool {
		return len(theirs) > 0 && (m.Rule != plain.NotNamed || slices.Contains(theirs, m))
	})
	if len(avoided) > 0 {
		fmt.Fprintf(s.out, "%s: %s, seed %d: %v\n", peerBetter, o.Scenario, o.seed, avoided)
		columns = append(columns, peerBetter)
	}
	return columns, nil
}

// ask returns another program's verdict on a run.
func ask(program string, trial *plain.Trial) (plain.Answer, error) {
	var answer plain.Answer
	folder, err := os.MkdirTemp("", "linktest-plain")
	if err != nil {
		return answer, err
	}
	defer os.RemoveAll(folder)
	args, err := trial.Save(filepath.Join(folder, "run.sion"))
	if err != nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), peerTimeout)
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, program, append([]string{"check", "--json"}, args...)...)
	cmd.Stderr = &complaint
	// Only a healthy verdict has exit status 0, so a failure shows by the lack of JSON.
	text, runErr := cmd.Output()
	if err := json.Unmarshal(text, &answer); err != nil {
		return answer, fmt.Errorf("%s gave no verdict: %w\n%s", program, errors.Join(runErr, err), &complaint)
	}
	return answer, nil
}
