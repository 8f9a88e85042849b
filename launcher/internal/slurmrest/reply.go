package slurmrest

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"linktest/launcher/internal/slurm"
)

// reply has the fields that linktest reads, of every version's replies.
type reply struct {
	JobID    uint32    `json:"job_id"`
	Jobs     []job     `json:"jobs"`
	Errors   []message `json:"errors"`
	Warnings []message `json:"warnings"`
}

type message struct {
	Error       string `json:"error"`
	Description string `json:"description"`
	Number      int    `json:"error_number"`
	Code        int    `json:"error_code"` // v0.0.38 has either name
}

func words(messages []message) string {
	var parts []string
	for _, m := range messages {
		parts = append(parts, m.Error, m.Description)
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(parts, func(s string) bool { return s == "" })), "; ")
}

type job struct {
	Name      string          `json:"name"`
	State     json.RawMessage `json:"job_state"`
	Reason    string          `json:"state_reason"`
	Exit      json.RawMessage `json:"exit_code"`
	Directory string          `json:"current_working_directory"`
	Output    string          `json:"standard_output"`
	Expanded  string          `json:"stdout_expanded"`
}

// number is how v0.0.39 and later write a number that may be unset or infinite.
type number struct {
	Set      bool `json:"set"`
	Infinite bool `json:"infinite"`
	Number   int  `json:"number"`
}

func (j *job) status() slurm.Status {
	s := slurm.Status{Reason: j.Reason}
	// The state is a string up to v0.0.39, and then a list of the base state and its flags.
	var states []string
	if json.Unmarshal(j.State, &s.State) != nil && json.Unmarshal(j.State, &states) == nil && len(states) > 0 {
		s.State = states[0]
		if slices.Contains(states, "COMPLETING") {
			s.State = "COMPLETING"
		}
	}
	// The exit code is a wait status in v0.0.38, the same as a number in v0.0.39, and then taken apart.
	var exit struct {
		number
		Code number `json:"return_code"`
	}
	if json.Unmarshal(j.Exit, &exit.Number) != nil {
		_ = json.Unmarshal(j.Exit, &exit) // what cannot be read is no exit code
	}
	s.Exit = max(exit.Code.Number, syscall.WaitStatus(exit.Number).ExitStatus())
	return s
}

func (j *job) output(id string) string {
	path := cmp.Or(j.Expanded, strings.NewReplacer("%j", id, "%x", j.Name, "%%", "%").Replace(j.Output))
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(j.Directory, path)
}
