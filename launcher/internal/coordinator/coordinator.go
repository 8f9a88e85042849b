package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"linktest/diagnose"
	"linktest/internal/base/hostlist"
	"linktest/internal/base/shell"
	"linktest/internal/base/version"
	"linktest/internal/run/control"
	"linktest/launcher/internal/plan"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/resume"
	"linktest/results"
	"linktest/sionfile"
)

// Config is what a coordinator needs besides its ranks.
type Config struct {
	Profile  *profile.Profile
	Started  time.Time
	Job      results.Job
	Topology string
	Expected []results.Rank // where each rank should be, to name one that never joins
	Judge    diagnose.Options
	Observer Observer

	// Restartable says that the ranks can be started again on fewer nodes, after an UnfitError.
	Restartable bool

	// Baseline, unless it is nil, replaces that of Judge once the run has its ranks and sweeps.
	Baseline func(*results.Run) *results.Run

	Earlier   *results.Run    // the run that is resumed, or nil
	Retesting func(Retesting) // may be nil

	// File returns the path of the result file, once the run is sure to have one.
	File func() (string, error)
}

// Observer hears what happens, between steps.
type Observer interface {
	Begin(run *results.Run)
	Step(sweep int, step results.Step, done float64) // done is the share of the run
	Note(format string, args ...any)
}

// Outcome is how a run ended.
type Outcome struct {
	Complete bool
	Faults   bool // a pair failed on the fabric, or a node was lost that has only itself to blame
}

// Coordinator is a run in progress.
type Coordinator struct {
	Config
	ctx      context.Context // ends when the run is to stop
	stop     context.CancelCauseFunc
	registry *Registry
	root     *control.Root

	run       results.Run
	addresses []string // by rank; empty for one that is absent, lost or held by a library
	plan      *plan.Plan
	lanes     []*lane
	faults    bool
	disturbed bool // a link was broken off or a rank lost, whoever is at fault
	explained int  // failures that have been noted
	lastLoss  time.Time
	unfit     map[int32]string // why ranks keep a mode from starting that needs them all
	absences

	unfinished string // why pairs are missing although the run went on

	steps            []int32          // by sweep
	spent            []time.Duration  // by sweep
	slowest          map[int]float64  // by sweep: the seconds for a message in its slowest cell
	labels           map[int32]uint32 // by leader, while retests run together: each one's own
	planned, stepped int64

	resumed  *resume.Whole // nil in a first sitting
	store    store
	watcher  watcher
	tracing  tracing
	failures failures
}

// New builds the control tree over the ranks that joined at the registry, after its Wait.
func New(ctx context.Context, registry *Registry, config Config) *Coordinator {
	c := &Coordinator{Config: config, registry: registry, addresses: make([]string, len(registry.joined)),
		run: results.Run{Tool: "linktest", Version: version.Number, Started: config.Started, Job: config.Job, Topology: config.Topology}}
	c.slowest = map[int]float64{}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	c.unfit, c.absences = map[int32]string{}, newAbsences(len(registry.joined))
	c.run.Launcher, _ = os.Hostname() // without it, the verdict takes rank 0's
	members := registry.members()
	for _, m := range members {
		c.addresses[m.Rank] = m.Address
	}
	for rank, j := range registry.joined {
		r := config.Expected[rank]
		r.Core, r.NUMA, r.CoreGroup = results.Unknown, results.Unknown, results.Unknown
		if j != nil {
			r.Host, r.Node, r.Place, r.Component = j.Host, j.Node, j.Place, cmp.Or(r.Component, j.Part)
		}
		c.run.Ranks = append(c.run.Ranks, r)
	}
	for _, omitted := range config.Job.Omitted {
		c.faults = c.faults || omitted.Fault
	}
	c.root = control.NewRoot(registry.network, members, control.Patience{Silence: c.silence(), Grace: c.Profile.Grace})
	return c
}

// silence is the time after which a rank is lost. A busy host may keep a rank
// from its heartbeat for longer than a short time-out.
func (c *Coordinator) silence() time.Duration { return max(c.Profile.Timeout, 2*time.Second) }

// Run does the work and closes the result file. If the error is nil, there is one.
func (c *Coordinator) Run() (Outcome, error) {
	if err := c.setUp(); err != nil {
		return Outcome{}, c.blameSetUp(err)
	}
	c.findDetours()
	if err := c.narrowPlan(); err != nil {
		return Outcome{}, err
	}
	if c.Profile.Cover || c.Profile.Quick && c.Profile.MayCover() {
		c.planCover()
	}
	if c.Profile.Budget > 0 {
		c.fitBudget()
	}
	if err := c.createFile(); err != nil {
		return Outcome{}, err
	}
	c.Observer.Begin(&c.run)
	c.rest(true)
	for iteration := 0; c.continues(iteration); iteration++ {
		c.iterate(iteration)
	}
	c.rest(true)
	for sweep := range c.plan.Sweeps {
		c.allToAll(sweep, true)
		c.allReduce(sweep)
		c.retest(sweep)
		for c.linger() {
			c.retest(sweep)
		}
		c.probeFailures(sweep)
	}
	c.rest(true)
	c.linger()
	c.giveUpAbsent()
	c.rest(false)
	c.judgeLosses()
	stopped := c.unfinished
	if err := context.Cause(c.ctx); err != nil {
		stopped = err.Error()
	}
	for _, l := range c.lanes {
		stopped = cmp.Or(stopped, l.abandoned)
	}
	return Outcome{Complete: stopped == "", Faults: c.faults}, c.store.close(stopped)
}

// Close ends the ranks.
func (c *Coordinator) Close() {
	c.root.Close(control.Exit{Clean: !c.faults && !c.disturbed && c.going() && c.store.writer != nil})
	c.stop(nil)
}

func (c *Coordinator) going() bool { return c.ctx.Err() == nil }

func (c *Coordinator) elapsed() time.Duration { return time.Since(c.Started) }

// continues reports whether to run an iteration, which may depend on ranks that are away.
func (c *Coordinator) continues(iteration int) bool {
	c.rejoin()
	if !c.another(iteration) {
		c.linger()
	}
	return c.going() && c.another(iteration)
}

// another reports whether an iteration is due, and has anything to measure.
func (c *Coordinator) another(iteration int) bool {
	for sweep, s := range c.plan.Sweeps {
		if !s.Follows && c.lanes[s.Lane].abandoned == "" && c.lanes[s.Lane].open > 1 && !c.outOfTime(sweep) {
			return iteration < c.Profile.Iterations || time.Since(c.store.created) < c.Profile.Runtime
		}
	}
	return false
}

func (c *Coordinator) iterate(iteration int) {
	for sweep := range c.plan.Sweeps {
		if iteration == 0 {
			c.allToAll(sweep, false)
		}
		for pairing := 0; pairing < c.plan.Pairings(sweep) && c.going(); pairing++ {
			c.walk(c.plan.Pass(sweep, iteration, pairing))
		}
	}
	for index := range c.lanes {
		c.probe(index)
	}
}

// describeSweep returns the record of a sweep before its first step.
func (c *Coordinator) describeSweep(sweep int) results.Sweep {
	s := &c.plan.Sweeps[sweep]
	l := c.lanes[s.Lane]
	record := results.Sweep{Mode: l.Name, Rail: l.Rail, Kernel: s.Kernel, MessageBytes: s.Bytes, Messages: s.Messages,
		Warmup: s.Warmup, Batch: s.Batch(), Hosts: s.Hosts, Devices: l.devices, Cover: s.Cover != nil &&
			c.Profile.Focus == nil,
		Pattern: s.Pattern, Beside: s.Beside, Streams: s.Streams, Senders: s.Senders, Window: s.Window.Seconds(),
		Tails: s.Tails}
	c.recordVerbsChoices(&record)
	return record
}

func (c *Coordinator) createFile() error {
	c.run.Settings = c.plan.Settings
	c.run.Settings.Command = c.allocation() + c.Profile.Command()
	for sweep := range c.plan.Sweeps {
		c.run.Sweeps = append(c.run.Sweeps, c.describeSweep(sweep))
		steps, _ := c.plan.Steps(sweep)
		c.planned += steps * int64(c.Profile.Iterations)
	}
	c.recordInputs()
	record, err := c.recordToSave()
	if err != nil {
		return err
	}
	path, err := c.File()
	if err != nil {
		return err
	}
	writer, err := sionfile.Create(path, record, c.Profile.ParallelFile)
	if err != nil {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	c.store = store{writer: writer, path: path, parallel: c.Profile.ParallelFile, created: time.Now(),
		fail: func() { c.stop(errors.New("the result file could not be written")) }}
	return c.copyEarlier()
}

// allocation returns the start of a command that asks Slurm for the run's nodes again.
func (c *Coordinator) allocation() string {
	var nodes []string
	for _, r := range c.run.Ranks {
		if r.Node == "" {
			return ""
		}
		nodes = append(nodes, r.Node)
	}
	return shell.Join("salloc", "--nodelist="+hostlist.Fold(hostlist.Sorted(nodes)), fmt.Sprint("--ntasks=", len(nodes)), "--exclusive", "--no-kill") + " "
}

// name is how messages refer to a rank.
func (c *Coordinator) name(rank int32) string {
	return fmt.Sprintf("rank %d on %s", rank, cmp.Or(c.run.Ranks[rank].Host, "an unknown host"))
}

// setState records what became of a rank.
func (c *Coordinator) setState(rank int32, state results.State, reason string) {
	r := &c.run.Ranks[rank]
	r.State, r.Reason = state, reason
	if c.store.writer != nil {
		c.store.writer.Outage(int(rank), state, reason, r.Outage)
		c.store.touch()
	}
	if state != results.Active {
		c.disturbed = true
		c.faults = c.faults || state == results.SetupFailed
		c.explain("%s: %v: %s", c.name(rank), state, reason)
	}
}

// explain notes a fault as it happens, unless there have been many.
func (c *Coordinator) explain(format string, args ...any) {
	const most = 30
	if c.explained++; c.explained <= most {
		c.Observer.Note(format, args...)
	} else if c.explained == most+1 {
		c.Observer.Note("further faults are only recorded")
	}
}
