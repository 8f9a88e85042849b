package slurm

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Launch says what a step runs.
type Launch struct {
	Argv      []string  // Argv[0] is an absolute path
	Env       []string  // added to the tasks' environment; it appears on no command line
	MPI       string    // for --mpi; empty for the site's default
	Stderr    io.Writer // takes all that srun and the tasks print, line by line
	Exclude   []string  // nodes to leave out
	Broadcast bool      // copy Argv[0] to the nodes' temporary folder, and remove it afterwards
}

// Step is a running srun. Its exit status says little, since releases differ on what a lost node makes of it.
type Step struct {
	Ranks []Rank // as planned; see [Step.Place]

	stop context.CancelFunc
	done chan struct{}
	// Valid once done is closed:
	next  Launch
	again bool
}

// Start starts a step that outlives the death of any of its tasks or nodes. It ends with ctx.
func (j *Job) Start(ctx context.Context, l Launch) (*Step, error) {
	if j.ownerID != strconv.Itoa(os.Getuid()) {
		return nil, fmt.Errorf("job %s belongs to %s, and Slurm lets nobody else start a step in it; an administrator can use `sudo -u %[2]s linktest attach %[1]s`", j.ID, j.owner)
	}
	slots := j.slotsWithout(l.Exclude)
	if len(slots) == 0 {
		return nil, fmt.Errorf("no node of job %s is left to run on", j.ID)
	}
	options := vniOptions(ctx, slots)
	if !userBinds() {
		// On a shared node, Slurm still confines the tasks to the job's CPUs.
		options = append(options, "--cpu-bind=none")
	}
	if l.MPI != "" {
		options = append(options, "--mpi="+l.MPI)
	}
	duplicate := filepath.Join(os.TempDir(), "linktest-"+rand.Text())
	if l.Broadcast {
		options = append(options, "--bcast="+duplicate)
	}
	ctx, stop := context.WithCancel(ctx)
	cmd := srun(ctx, j.srunCommand(slots, options, l.Argv))
	cmd.Env = append(cmd.Env, l.Env...)
	said, output := io.Pipe()
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		stop()
		return nil, fmt.Errorf("cannot start the ranks in job %s: %w", j.ID, err)
	}
	s := &Step{Ranks: j.Ranks(l.Exclude), stop: stop, done: make(chan struct{}), next: l}
	go func() {
		_ = cmd.Wait() // a failure shows in what srun says, and in the ranks that are missing
		output.Close()
	}()
	go func() {
		defer close(s.done)
		defer stop()
		s.listen(said, l)
		if l.Broadcast {
			j.remove(duplicate, s.next.Exclude)
		}
	}()
	return s, nil
}

func srun(ctx context.Context, argv []string) *exec.Cmd {
	cmd := command(ctx, argv)
	cmd.Env = srunEnvironment()
	// On SIGTERM, srun kills its tasks.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

var launchFailure = regexp.MustCompile(`Task launch for .* failed on node ([^\s:]+):`)

// listen passes on srun's output until it ends, and learns from it what a second attempt should change.
func (s *Step) listen(said io.Reader, l Launch) {
	for lines := bufio.NewReader(said); ; {
		line, err := lines.ReadString('\n')
		if m := launchFailure.FindStringSubmatch(line); m != nil && !slices.Contains(s.next.Exclude, m[1]) {
			s.next.Exclude, s.again = slices.Concat(s.next.Exclude, m[1:]), true
		}
		if !l.Broadcast && strings.Contains(line, "execve(): "+l.Argv[0]+": No such file") {
			s.next.Broadcast, s.again = true, true
			s.stop()
		}
		if l.Stderr != nil && s.next.Broadcast == l.Broadcast {
			fmt.Fprint(l.Stderr, line)
		}
		if err != nil {
			return
		}
	}
}

// remove deletes a file on the nodes, as far as they answer soon.
func (j *Job) remove(path string, exclude []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if slots := j.slotsWithout(exclude); len(slots) > 0 {
		_ = srun(ctx, j.srunCommand(slots, []string{"--mpi=none"}, []string{"rm", "-f", path})).Run()
	}
}

// Place returns where each rank is, given the node that each one reported, or "" for a rank
// that never joined. Since 26.05 Slurm may order the nodes by topology instead of as planned,
// so an absent rank is put on a node that is short of one.
func (s *Step) Place(reported []string) []Rank {
	placed := make([]Rank, len(s.Ranks))
	short := map[Rank]int{}
	for _, planned := range s.Ranks {
		short[planned]++
	}
	for i, node := range reported {
		placed[i] = Rank{node, s.Ranks[i].Component}
		short[placed[i]]--
	}
	spare := s.Ranks
	for i := range placed {
		for placed[i].Node == "" {
			if short[spare[0]] > 0 {
				short[spare[0]]--
				placed[i] = spare[0]
			}
			spare = spare[1:]
		}
	}
	return placed
}

// Done is closed when srun has ended.
func (s *Step) Done() <-chan struct{} { return s.done }

// Kill ends the tasks, and waits for srun. It may be called at any time and more than once.
func (s *Step) Kill() {
	s.stop()
	<-s.done
}

// Again waits for srun and says whether an aborted launch is worth repeating, and how:
// without the blamed nodes, or with a copy of a program that some nodes lack.
func (s *Step) Again() (Launch, bool) {
	<-s.done
	return s.next, s.again
}
