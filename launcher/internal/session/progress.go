package session

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"linktest/internal/base/units"
	"linktest/internal/facts/hosts"
	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/status"
	"linktest/results"
)

// progress tells the user on stderr how far the run is, and posts that for `linktest status`. It does so only
// when a step has ended, since drawing takes a core that a rank may be timing on.
type progress struct {
	mu       sync.Mutex
	terminal bool
	bar      *progressbar.ProgressBar
	lines    *linkTestLines // nil unless srun or mpirun started the ranks
	run      *results.Run
	steps    int
	phase    coordinator.Phase

	began, drawn, logged, posted time.Time

	post  func(notice string)
	limit timeLimit
}

const (
	barSteps = 1000

	drawPeriod = 100 * time.Millisecond
	postPeriod = time.Second
	logPeriod  = 5 * time.Second // at first; a long run logs ever less often
)

func newProgress(direct bool) *progress {
	if direct {
		return &progress{lines: &linkTestLines{out: os.Stdout}}
	}
	return &progress{terminal: term.IsTerminal(int(os.Stderr.Fd()))}
}

func (p *progress) Note(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	fmt.Fprintf(os.Stderr, "linktest: "+format+"\n", args...)
}

func (p *progress) Begin(run *results.Run) {
	machines := hosts.Group(hosts.Names(run.Ranks)).Names
	var ways []string
	for _, s := range run.Sweeps {
		way := s.Mode
		if i := slices.IndexFunc(s.Devices, func(d results.Device) bool { return d.Name != "" }); i >= 0 {
			way += " over " + s.Devices[i].Name
		}
		if !slices.Contains(ways, way) {
			ways = append(ways, way)
		}
	}
	p.Note("%s on %s, %s, %s", units.Count(len(run.Ranks), "rank"), units.Count(len(machines), "host"),
		strings.Join(ways, " and "), units.Count(len(run.Sweeps), "sweep"))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.run, p.began, p.logged = run, time.Now(), time.Now()
	if p.terminal {
		p.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionThrottle(drawPeriod), progressbar.OptionSetWidth(24),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetRenderBlankState(true))
	}
}

func (p *progress) Step(sweep int, step results.Step) {
	p.lines.step(p.run, sweep, step)
	p.steps++
}

func (p *progress) Progress(s coordinator.Status) {
	newPhase := s.Phase != p.phase
	if !newPhase && time.Since(p.drawn) < drawPeriod {
		return
	}
	p.phase, p.drawn = s.Phase, time.Now()
	if p.steps == 0 || time.Since(p.began) > postPeriod { // the very first steps are no guide
		p.limit.warn(s, p.Note)
	}
	notice := status.Notice{At: time.Now(), Phase: p.describe(s), Done: s.Done, Sweeps: s.Sweeps, Retests: s.Retests,
		Deadline: s.Deadline}
	if newPhase || time.Since(p.posted) >= postPeriod {
		p.posted = time.Now()
		p.post(notice.String())
	}
	text := notice.Phase + "; left: " + notice.TimeLeft(0)
	if p.terminal {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.bar.Describe(text)
		_ = p.bar.Set(min(int(s.Done*barSteps), barSteps-1))
	} else if time.Since(p.logged) >= max(logPeriod, time.Since(p.began)/10) {
		p.logged = time.Now()
		p.Note("%3d%% %s", min(int(100*s.Done), 99), text)
	}
}

func (p *progress) describe(s coordinator.Status) string {
	sweep := &p.run.Sweeps[s.Sweep]
	name := sweep.Mode + " " + units.Size(sweep.MessageBytes)
	switch {
	case s.Phase == coordinator.Tracing:
		return "traces of " + name
	case s.Phase == coordinator.Retesting:
		return "retests of " + name
	case p.steps == 0:
		return "the first step"
	}
	return fmt.Sprintf("%s, step %d", name, p.steps)
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
