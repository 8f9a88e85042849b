package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/stat"

	"linktest/sionfile"
)

// bench runs programs in a scratch folder.
type bench struct {
	binary, dir string
	cores       []int
	port        int
}

func newBench(binary string) (*bench, error) {
	b := &bench{port: 20000}
	var mask unix.CPUSet
	err := unix.SchedGetaffinity(0, &mask)
	for cpu := range 1024 {
		if mask.IsSet(cpu) {
			b.cores = append(b.cores, cpu)
		}
	}
	if err != nil || len(b.cores) < 2 {
		return nil, errors.Join(err, errors.New("two cores are needed"))
	}
	b.cores = b.cores[:2]
	if b.binary, err = filepath.Abs(binary); err != nil {
		return nil, err
	}
	b.dir, err = os.MkdirTemp("", "linktest-bench-")
	return b, err
}

// patience is how long any one command may take.
const patience = 2 * time.Minute

// Where a command runs.
const (
	first = iota
	second
	both
)

// command splits a line at blanks. Words before the program may set variables.
func (b *bench) command(ctx context.Context, where int, line string) *exec.Cmd {
	cores := fmt.Sprintf("%d,%d", b.cores[0], b.cores[1])
	if where != both {
		cores = strconv.Itoa(b.cores[where])
	}
	words := strings.Fields(line)
	if i := slices.Index(words, "linktest"); i >= 0 {
		words[i] = b.binary
	}
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", cores, "env"}, words...)...)
	cmd.Dir = b.dir
	cmd.Env = append(os.Environ(), "SLURM_CONF=/dev/null", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	return cmd
}

func (b *bench) output(where int, line string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	out, err := b.command(ctx, where, line).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", line, err, out)
	}
	return string(out), nil
}

// pair runs a server, and a client once that listens, and returns what the client printed. PORT stands for a new port.
func (b *bench) pair(server, client string) (string, error) {
	b.port++
	port := strings.NewReplacer("PORT", strconv.Itoa(b.port))
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := b.command(ctx, first, port.Replace(server))
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // it was killed
	}()
	for !listens(b.port) && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return b.output(second, port.Replace(client))
}

func listens(port int) bool {
	const listening = 10
	fs, _ := procfs.NewDefaultFS()
	v4, _ := fs.NetTCP()  //nolint:staticcheck // a namespace with a handful of sockets
	v6, _ := fs.NetTCP6() //nolint:staticcheck // likewise
	for _, socket := range append(v4, v6...) {
		if socket.St == listening && socket.LocalPort == uint64(port) {
			return true
		}
	}
	return false
}

// figure returns the number that a pattern captures in a program's output, times scale.
func figure(pattern string, scale float64) func(string, error) (float64, error) {
	return func(out string, err error) (float64, error) {
		if err != nil {
			return 0, err
		}
		m := regexp.MustCompile(pattern).FindStringSubmatch(out)
		if m == nil {
			return 0, fmt.Errorf("no %s in:\n%s", pattern, out)
		}
		value, err := strconv.ParseFloat(m[1], 64)
		return value * scale, err
	}
}

// ours measures a pair twice over, which gives four cells of so many messages.
func (b *bench) ours(variables, flags string, bytes int64, messages int) func() (timing, error) {
	const line = "%s linktest run --tasks 2 -o r.sion --no-report --num-slowest 0 --min-iterations 2 -s %d -n %d -w " +
		"%d %s"
	return func() (timing, error) {
		times, err := b.cellTimes(fmt.Sprintf(line, variables, bytes, messages, max(messages/10, 1), flags))
		if err != nil {
			return timing{}, err
		}
		return timing{mean: stat.Mean(times, nil), best: slices.Min(times[:trials])}, nil
	}
}

// trials is how many NetPIPE takes the best of.
const trials = 3

// oursUnderMpirun starts linktest as LinkTest is started, once for each trial.
func (b *bench) oursUnderMpirun(bytes int64, messages int) func() (timing, error) {
	return func() (timing, error) {
		var means []float64
		for range trials {
			times, err := b.cellTimes(fmt.Sprintf("%slinktest -m mpi -s %d -n %d -o r.sion", mpirun, bytes, messages))
			if err != nil {
				return timing{}, err
			}
			means = append(means, stat.Mean(times, nil))
		}
		return timing{mean: stat.Mean(means, nil), best: slices.Min(means)}, nil
	}
}

// cellTimes runs a command that measures two ranks into r.sion, and returns the mean of each cell.
func (b *bench) cellTimes(line string) ([]float64, error) {
	path := filepath.Join(b.dir, "r.sion")
	defer os.Remove(path)
	if _, err := b.output(both, line); err != nil {
		return nil, err
	}
	file, err := sionfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var times []float64
	for from := range 2 {
		cells, err := file.Run.Cells(nil, 0, from)
		if err != nil {
			return nil, err
		}
		for _, cell := range cells {
			times = append(times, cell.Mean)
		}
	}
	return times, nil
}

// wall times a whole command.
func (b *bench) wall(line string) (float64, error) {
	defer os.Remove(filepath.Join(b.dir, "pingpong_results_bin.sion"))
	start := time.Now()
	_, err := b.output(both, line)
	return time.Since(start).Seconds(), err
}
