package start

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"linktest/internal/base/exit"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

const (
	// maxLocalRanks keeps a slip of the finger from bringing a login node down.
	maxLocalRanks = 4096
	// exitTime is how long workers get to end by themselves.
	exitTime = 5 * time.Second
)

// LocalRanks returns how many ranks a run outside Slurm has.
func LocalRanks(p *profile.Profile) (int, error) {
	if p.Tasks > maxLocalRanks {
		return 0, exit.Usagef("%d ranks are past the limit of %d on one machine; use Slurm for more", p.Tasks, maxLocalRanks)
	}
	if p.Tasks == 0 {
		return 4, nil
	}
	return p.Tasks, nil
}

// Local starts n ranks on this host. Call it from the main thread: the kernel
// kills the workers when the thread that started them ends.
func Local(ctx context.Context, p *profile.Profile, n int) (*Ranks, error) {
	t := world(p)
	if t != nil { // else every rank would be started, and say the same
		if _, err := t.Library(coordinator.Options(p)); err != nil {
			return nil, fmt.Errorf("mode %s: %w", t.Name, err)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	registry, err := coordinator.Open(n, true, p.Ports)
	if err != nil {
		return nil, err
	}
	environment := append(os.Environ(), workerEnvironment(registry)...)
	group := &processes{}
	if t != nil {
		var words, more []string
		if words, more, err = t.World.Launcher(coordinator.Options(p), n); err == nil {
			// In a group of its own, Ctrl-C does not reach it. It must be asked, not killed, to end its ranks.
			err = group.start(append(words, self, WorkerCommand), append(environment, more...),
				syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}, func() {})
		}
	} else {
		for rank := 0; rank < n && err == nil && ctx.Err() == nil; rank++ {
			err = group.start([]string{self, WorkerCommand},
				append(slices.Clip(environment), protocol.RankVariable+"="+strconv.Itoa(rank)),
				syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, func() { registry.Excuse(rank) })
		}
	}
	gone := group.gone()
	end := func(patience time.Duration) {
		registry.Close()
		group.end(gone, patience)
	}
	if err != nil {
		end(0)
		return nil, fmt.Errorf("starting the ranks: %w", err)
	}
	registry.Wait(ctx, gone, p.StartTimeout)
	return &Ranks{Registry: registry, Expected: slices.Repeat([]results.Rank{{Host: host}}, n),
		End: func() { end(time.Second) }}, nil
}

// processes are children of this process.
type processes struct {
	commands []*exec.Cmd
	running  sync.WaitGroup
}

func (g *processes) start(argv, environment []string, attributes syscall.SysProcAttr, ended func()) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = environment, os.Stderr, os.Stderr, &attributes
	if err := cmd.Start(); err != nil {
		return err
	}
	g.commands = append(g.commands, cmd)
	g.running.Go(func() {
		_ = cmd.Wait() // the control tree tells what became of a rank
		ended()
	})
	return nil
}

// gone returns a channel that is closed when all have ended.
func (g *processes) gone() <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		g.running.Wait()
		close(gone)
	}()
	return gone
}

func (g *processes) end(gone <-chan struct{}, patience time.Duration) {
	for _, last := range []bool{false, true} {
		select {
		case <-gone:
			return
		case <-time.After(patience):
		}
		for _, cmd := range g.commands {
			signal := cmd.SysProcAttr.Pdeathsig
			if last {
				signal = syscall.SIGKILL
			}
			_ = cmd.Process.Signal(signal)
		}
		patience = exitTime
	}
}
