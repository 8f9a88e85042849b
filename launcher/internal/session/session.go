package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/internal/run/protocol"
	"linktest/internal/run/task"
	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/start"
	"linktest/launcher/internal/status"
	"linktest/results"
	"linktest/worker"
)

// Session is one run.
type Session struct {
	Profile *profile.Profile
	Judge   diagnose.Options
	Job     *slurm.Job // nil for local processes

	Limit time.Duration // after which to stop; 0 for none

	// Also, unless it is nil, writes a further output from the finished run.
	// Claim turns the name that is wanted for it into one that is free.
	Also func(run *results.Run, claim func(wanted string) (string, error)) error

	// Result is the verdict, once the run has been judged.
	Result *diagnose.Result

	earlier     *results.Run // that is resumed, or nil
	restartable bool
	started     time.Time
	outputs     outputs
	progress    *progress
}

// Launch starts the ranks and runs the test. Call it from the main thread.
func (s *Session) Launch() error {
	ctx := s.begin(false)
	n, err := s.Ranks()
	if err != nil {
		return err
	}
	if err := s.prepare(); err != nil {
		return err
	}
	if s.Job != nil {
		return s.launchInJob(ctx)
	}
	ranks, err := start.Local(ctx, s.Profile, n)
	if err != nil {
		return err
	}
	return s.coordinate(ctx, ranks, nil)
}

// mostRestarts bounds the search for nodes to leave out, where the trouble turns out to be everywhere.
const mostRestarts = 5

// launchInJob starts again without the nodes that keep a mode from starting which needs every rank.
func (s *Session) launchInJob(ctx context.Context) error {
	s.restartable = true
	var omitted []results.OmittedNode
	guessed := 0 // how many of the last omitted nodes were guesses
	guessedBefore := map[string]bool{}
	for restarts := 0; ; restarts++ {
		ranks, err := start.InJob(ctx, s.Profile, s.Job, omitted, s.progress.Note)
		if err != nil {
			return err
		}
		err = s.coordinate(ctx, ranks, nil)
		var unfit *coordinator.UnfitError
		if !errors.As(err, &unfit) || restarts == mostRestarts {
			return err
		}
		// The start has failed without the guesses too, so they may well be sound. Each gets one more chance.
		sure, known := len(omitted)-guessed, len(omitted)
		omitted = slices.Concat(ranks.Omitted[:sure], ranks.Omitted[known:])
		for _, guess := range ranks.Omitted[sure:known] {
			if guessedBefore[guess.Node] {
				guess.Fault = false
				omitted = append(omitted, guess)
			}
			guessedBefore[guess.Node] = true
		}
		omitted, guessed = append(omitted, unfit.Nodes...), 0
		if unfit.Guess {
			guessed = len(unfit.Nodes)
		}
		var nodes []string
		for _, o := range omitted {
			nodes = append(nodes, o.Node)
		}
		if len(s.Job.Ranks(nodes)) < 2 {
			return err
		}
		s.progress.Note("%s: %s", unfit.Nodes[0].Node, unfit.Nodes[0].Reason)
		s.progress.Note("starting again without %s", hostlist.Fold(hostlist.Sorted(nodes)))
	}
}

// Ranks returns how many ranks Launch would start.
func (s *Session) Ranks() (int, error) {
	if s.Job == nil {
		return start.LocalRanks(s.Profile)
	}
	if s.earlier != nil {
		if err := s.seatAsBefore(); err != nil {
			return 0, err
		}
	} else if s.Profile.Tasks > 0 {
		s.Job.SetTasks(s.Profile.Tasks)
	}
	n := len(s.Job.Ranks(nil))
	if n < 2 {
		return 0, exit.Usagef("job %s has one node and one task, so there is no pair to measure; ask for more nodes, or give --tasks", s.Job.ID)
	}
	return n, nil
}

// Join is one of the processes that srun or mpirun started. Rank 0 also coordinates, and
// alone returns the run's status: another's would make mpirun kill it. Call it from the main thread.
func (s *Session) Join(t *task.Task, exitNow func(error)) error {
	if s.Profile.Tasks > 0 && s.Profile.Tasks != t.Size && t.Rank == 0 {
		fmt.Fprintf(os.Stderr, "linktest: the run has the %d ranks that were started, not the %d asked for\n", t.Size, s.Profile.Tasks)
	}
	direct := start.Direct{Task: t, Profile: s.Profile}
	var err error
	if direct.Folder, err = folder(s.Profile, t.Job); err != nil {
		return err
	}
	if t.Rank != 0 {
		contact, err := direct.Find()
		if err != nil {
			return err
		}
		return worker.Run(contact, t.Rank, exitNow)
	}
	ctx := s.begin(true)
	contact, wait, err := direct.Host()
	if err != nil {
		return err
	}
	result := make(chan error, 1)
	go func() {
		if t.Job != "" {
			s.Job, _ = slurm.Current() // only adds to the record
		}
		result <- s.coordinate(ctx, wait(ctx), s.prepare)
	}()
	if err := worker.Run(contact, 0, func(error) { exitNow(<-result) }); err != nil {
		fmt.Fprintln(os.Stderr, "linktest:", err)
	}
	return <-result
}

// begin returns a context that ends when a signal asks the run to stop.
func (s *Session) begin(direct bool) context.Context {
	s.started, s.progress = time.Now(), newProgress(direct)
	ctx, stop := context.WithCancelCause(context.Background())
	if s.Limit > 0 {
		time.AfterFunc(s.Limit, func() { stop(errors.New("stopped at its time limit")) })
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, protocol.StopSignals()...)
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // a reader that has gone away must not cost the result
	go func() {
		stop(coordinator.Signal(unix.SignalName((<-signals).(unix.Signal))))
		// Saving takes moments. If it takes longer, let the user's next Ctrl-C through.
		time.Sleep(10 * time.Second)
		signal.Reset(unix.SIGINT)
	}()
	return ctx
}

func (s *Session) prepare() (err error) {
	job := ""
	if s.Job != nil {
		job = s.Job.ID
		for _, warning := range s.Job.Warnings {
			s.progress.Note("warning: %s", warning)
		}
	}
	s.outputs, err = planOutputs(s.Profile, job, s.started, s.progress.Note)
	return err
}

// coordinate calls first, unless it is nil, once there is a way to send the ranks home if it fails.
func (s *Session) coordinate(ctx context.Context, ranks *start.Ranks, first func() error) error {
	defer ranks.End()
	defer s.outputs.release()
	config := coordinator.Config{Profile: s.Profile, Started: s.started, Expected: ranks.Expected,
		Judge: s.Judge, Observer: s.progress, Restartable: s.restartable, File: s.resultFile,
		Baseline: s.baselineFor, Earlier: s.earlier}
	if job := s.Job; job != nil {
		config.Job = results.Job{ID: job.ID, Cluster: job.Cluster,
			Omitted: slices.Concat(job.Omitted, ranks.Omitted, s.withoutRanks())}
		config.Topology = job.Topology
		if !job.End.IsZero() {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadlineCause(ctx, lastMoment(job.End, len(ranks.Expected)), coordinator.ErrTimeLimit)
			defer cancel()
		}
	}
	c := coordinator.New(ctx, ranks.Registry, config)
	s.progress.limit = timeLimit{resumed: s.earlier != nil, soak: s.Profile.Runtime > 0}
	s.progress.post = s.outputs.post
	// The ranks are ended last: mpirun kills all of them, and so rank 0, when one exits uncleanly.
	defer c.Close()
	if first != nil {
		if err := first(); err != nil {
			return err
		}
	}
	outcome, err := c.Run()
	s.progress.end()
	if err != nil {
		return err
	}
	return s.conclude(outcome)
}

// withoutRanks returns the nodes of the job that --tasks leaves empty.
// A resumed or focused run asks only for certain nodes.
func (s *Session) withoutRanks() (omitted []results.OmittedNode) {
	if s.earlier != nil || s.Profile.Focus != nil {
		return nil
	}
	for _, slot := range s.Job.Slots {
		if slot.Tasks == 0 {
			omitted = append(omitted, results.OmittedNode{Node: slot.Node, Reason: "--tasks leaves no rank for it"})
		}
	}
	return omitted
}

// resultFile names the result in a job's output, where `linktest status` looks for it.
func (s *Session) resultFile() (string, error) {
	path, err := s.outputs.resultFile()
	if err == nil && s.Job != nil && s.outputs.result != "" {
		s.progress.Note("%s%s", status.Announcement, path)
	}
	return path, err
}

// lastMoment leaves time to close the file and draw the report, which grows with the cells.
func lastMoment(end time.Time, ranks int) time.Time {
	margin := 15*time.Second + time.Duration(min(ranks, 1<<15)*min(ranks, 1<<15))*500*time.Nanosecond
	return end.Add(-min(margin, time.Until(end)/3))
}
