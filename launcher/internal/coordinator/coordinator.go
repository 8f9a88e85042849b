package coordinator

import (
	"cmp"
	"context"
	"errors"
	"time"

	"linktest/diagnose"
	"linktest/internal/run/control"
	"linktest/launcher/internal/plan"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/resume"
	"linktest/results"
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

	Earlier *results.Run // the run that is resumed, or nil

	// File returns the path of the result file, once the run is sure to have one.
	File func() (string, error)
}

// Observer hears what happens, between steps.
type Observer interface {
	Begin(run *results.Run)
	Step(sweep int, step results.Step)
	Progress(Status)
	Note(format string, args ...any) // may be called at any time
}

// Outcome is how a run ended.
type Outcome struct {
	Complete bool
	Faults   bool // a pair failed on the fabric, or a node was lost that has only itself to blame
}

// env is what all parts of a run work with. It has no state of its own.
type env struct {
	profile    *profile.Profile
	plan       *plan.Plan // nil until the ranks are set up
	clock      *clock
	incidents  *incidents
	store      *store
	roster     *roster
	dispatcher *dispatcher
}

// Coordinator is a run in progress.
type Coordinator struct {
	Config
	env
	run      results.Run
	resumed  *resume.Whole // nil in a first sitting
	starter  *starter
	progress *progress
	rests    *rests
}

// New builds the control tree over the ranks that joined at the registry, after its Wait.
func New(ctx context.Context, registry *Registry, config Config) *Coordinator {
	p := config.Profile
	c := &Coordinator{Config: config, run: newRecord(config, registry.joined)}
	c.profile = p
	c.clock = newClock(ctx, config.Started)
	go c.clock.watchSuspensions(config.Observer.Note)
	c.incidents = &incidents{note: config.Observer.Note, faults: omitsFault(config.Job)}
	c.store = &store{parallel: p.ParallelFile,
		fail: func() { c.clock.stop(errors.New("the result file could not be written")) }}
	c.roster = &roster{incidents: c.incidents, store: c.store, ranks: c.run.Ranks,
		addresses: make([]string, len(c.run.Ranks))}
	members := registry.members()
	for _, m := range members {
		c.roster.addresses[m.Rank] = m.Address
	}
	c.dispatcher = &dispatcher{timeout: p.Timeout, clock: c.clock, roster: c.roster, store: c.store,
		absences: newAbsences(registry.network, p.Grace, c.clock, c.roster),
		root:     control.NewRoot(registry.network, members, control.Patience{Silence: silence(p), Grace: p.Grace})}
	c.starter = &starter{env: c.env, registry: registry, run: &c.run, restartable: config.Restartable,
		unfit: map[int32]string{}}
	return c
}

// Run does the work and closes the result file. If the error is nil, there is one.
func (c *Coordinator) Run() (Outcome, error) {
	if err := c.starter.setUp(); err != nil {
		return Outcome{}, c.starter.blameSetUp(err)
	}
	c.starter.findDetours()
	c.plan = c.starter.plan
	me, tr := &meetings{env: c.env}, newTracer(c.env)
	c.progress = newProgress(c.env, c.Observer, tr)
	pl := &planner{env: c.env, run: &c.run, earlier: c.Earlier, judge: c.Judge, meetings: me, tracer: tr}
	if err := pl.adjust(); err != nil {
		return Outcome{}, err
	}
	if err := c.createFile(pl); err != nil {
		return Outcome{}, err
	}
	c.Observer.Begin(&c.run)
	c.progress.report(Measuring, 0)
	c.measure(me, tr)
	return c.finish()
}

// measure runs the sweeps, and then the retests.
func (c *Coordinator) measure(me *meetings, tr *tracer) {
	c.rests = &rests{env: c.env, joined: c.starter.registry.joined}
	e, ab, pg, re := c.env, c.dispatcher.absences, c.progress, c.rests
	pr, lk := newProber(e, me), newLookout(e, c.Judge, re)
	st := &stepper{env: e, absences: ab, meetings: me, progress: pg, tracer: tr, prober: pr, rests: re}
	rj := &rejoiner{env: e, absences: ab, rests: re, stepper: st}
	rt := &retester{env: e, judge: c.Judge, meetings: me, progress: pg, tracer: tr, prober: pr, rests: re,
		lookout: lk}
	co := &collectives{env: e, meetings: me, rejoiner: rj}
	wa := &walker{env: e, resumed: c.resumed, progress: pg, stepper: st, collectives: co, rejoiner: rj, tracer: tr,
		lookout: lk,
		reviver: &reviver{env: e, meetings: me, stepper: st, retester: rt},
		loader: &loader{env: e, absences: ab, meetings: me, progress: pg, stepper: st, rejoiner: rj, tracer: tr,
			prober: pr, rests: re}}

	re.rest(true)
	for iteration := 0; wa.continues(iteration); iteration++ {
		wa.iterate(iteration)
	}
	re.rest(true)
	(&gpuTester{env: e, meetings: me}).test()
	for sweep := range c.plan.Sweeps {
		co.allToAll(sweep, true)
		co.allReduce(sweep)
	}
	pg.beginRetests()
	rt.retest()
	for rj.linger() {
		rt.retest()
	}
	re.rest(true)
	rj.linger()
	st.giveUpAbsent()
	re.rest(false)
}

// finish says how the run ended, also in the file.
func (c *Coordinator) finish() (Outcome, error) {
	if needsWorld(c.profile) {
		c.roster.blameFirstToGo(clearLead)
	}
	c.roster.judgeLosses(&c.run)
	stopped := c.incidents.unfinished
	if err := context.Cause(c.clock.ctx); err != nil {
		stopped = err.Error()
	}
	for _, l := range c.roster.lanes {
		stopped = cmp.Or(stopped, l.abandoned)
	}
	return Outcome{Complete: stopped == "", Faults: c.incidents.faults}, c.store.close(stopped)
}

// Close ends the ranks.
func (c *Coordinator) Close() {
	untroubled := !c.incidents.faults && !c.incidents.disturbed
	c.dispatcher.root.Close(control.Exit{Clean: untroubled && c.clock.going() && c.store.writer != nil})
	c.clock.stop(nil)
}
