package slurm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// commandTimeout leaves room for the retries of Slurm's commands while a backup controller takes over.
const commandTimeout = 2 * time.Minute

// command prepares one of Slurm's commands. In a process group of its own it does not see
// the terminal's Ctrl-C, which must end neither the ranks nor the tidying up.
func command(ctx context.Context, argv []string) *exec.Cmd {
	program := argv[0]
	if os.Getenv("PATH") == "" { // as in a job with --export=NONE
		program = "/usr/bin/" + program
	}
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// Nobody waits for a dead node to confirm the end of its tasks.
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// call runs one of Slurm's commands and returns its output. An error holds what the command said.
func call(ctx context.Context, argv ...string) (string, error) {
	out, _, err := converse(ctx, "", argv)
	return out, err
}

// converse is call with an input, and returns the warnings too.
func converse(ctx context.Context, input string, argv []string) (out, warnings string, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := command(ctx, argv)
	// Users keep filters and formats in these variables, which would change the answers.
	// And a job submitted from within another must not inherit that one's size.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return hasPrefix(v, "SQUEUE_", "SINFO_", "SCONTROL_", "SCANCEL_", "SLURM_NTASKS", "SLURM_NPROCS", leftOutVariable)
	})
	cmd.Env = append(cmd.Env, "SLURM_TIME_FORMAT=%s")
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return "", "", fmt.Errorf("%s: %w", argv[0], ctx.Err())
		}
		said := strings.TrimSpace(cmp.Or(stderr.String(), stdout.String(), err.Error()))
		return "", "", fmt.Errorf("%s: %s", argv[0], strings.TrimPrefix(said, argv[0]+": "))
	}
	return stdout.String(), stderr.String(), nil
}

// table runs squeue or sinfo for the given fields. Only the last one may hold free text.
func table(ctx context.Context, fields []string, argv ...string) ([][]string, error) {
	out, err := call(ctx, append(argv, "--noheader", "--all", "--Format="+strings.Join(fields, ":|,")+":")...)
	var rows [][]string
	for line := range strings.Lines(out) {
		line = strings.TrimSuffix(line, "\n")
		if row := strings.SplitN(line, "|", len(fields)); len(row) == len(fields) {
			rows = append(rows, row)
		} else if len(rows) > 0 {
			rows[len(rows)-1][len(fields)-1] += "\n" + line
		}
	}
	return rows, err
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
