package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// release is the name under which `make bench` puts a build of release 1.0.0 on PATH.
const release = "linktest-1.0.0"

// meeting compares the CPU time that a pair costs when it has next to nothing to measure.
func (b *bench) meeting(mode string) contest {
	return contest{name: "a meeting, 128 ranks, " + mode, high: 1,
		ours: func() (timing, error) {
			seconds, err := b.meetingTime("linktest", mode)
			return timing{mean: seconds}, err
		},
		peers: []peer{{name: "release 1.0.0", program: release, run: func() (float64, error) {
			return b.meetingTime(release, mode)
		}}}}
}

// meetingTime takes a run of one step from a run of all, which leaves out what starting and ending cost.
func (b *bench) meetingTime(program, mode string) (float64, error) {
	const ranks, steps = 128, 127
	line := fmt.Sprintf("%s run --tasks %d -m %s -s 8 -n 1 -w 0 --num-slowest 0 --no-report -o r.sion", program, ranks,
		mode)
	all, err := b.cpuTime(line)
	if err != nil {
		return 0, err
	}
	one, err := b.cpuTime(line + " --rounds 1")
	return (all - one).Seconds() / ((steps - 1) * ranks / 2), err
}

// cpuTime returns what a run and all its ranks used.
func (b *bench) cpuTime(line string) (time.Duration, error) {
	defer os.Remove(filepath.Join(b.dir, "r.sion"))
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := b.command(ctx, both, line)
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", line, err, out)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}
