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

	began, drawn, logged, posted time.Time

	timeLeft func() time.Duration // of the sweeps
	post     func(notice string)
	limit    timeLimit
}

const (
	barSteps = 1000
	// sweepShare of the bar is for the sweeps of a run that has retests.
	sweepShare = 0.9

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
	hosts := map[string]bool{}
	for _, r := range run.Ranks {
		hosts[r.Host] = true
	}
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
	p.Note("%s on %s, %s, %s", units.Count(len(run.Ranks), "rank"), units.Count(len(hosts), "host"),
		strings.Join(ways, " and "), units.Count(len(run.Sweeps), "sweep"))
	p.limit.warn(p.timeLeft(), p.Note)
	p.post(status.Notice{Phase: "the first step", Deadline: p.limit.deadline}.String())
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

func (p *progress) Step(sweep int, step results.Step, done float64) {
	p.lines.step(p.run, sweep, step)
	p.steps++
	if time.Since(p.drawn) < drawPeriod {
		return
	}
	left := p.timeLeft()
	// A single step may have waited for a time-out, which the next ones will not.
	if step.Failed == 0 && time.Since(p.began) > postPeriod {
		p.limit.warn(left, p.Note)
	}
	notice := status.Notice{Phase: fmt.Sprintf("%s, step %d", p.nameOf(sweep), p.steps), Done: done,
		End: time.Now().Add(left)}
	if p.run.Settings.Retests > 0 {
		done *= sweepShare
	}
	p.show(done, fmt.Sprintf("%s, %v left", notice.Phase, left.Round(time.Second)), notice)
}

func (p *progress) retesting(r coordinator.Retesting) {
	if r.Done > 0 && time.Since(p.drawn) < drawPeriod {
		return
	}
	// How many rounds there will be is not known, so each takes half of what is left.
	ofSweep := 1 - (2-float64(r.Done)/float64(r.Of))/float64(int(1)<<r.Round)
	done := sweepShare + (1-sweepShare)*(float64(r.Sweep)+ofSweep)/float64(len(p.run.Sweeps))
	phase := fmt.Sprintf("retests of %s, round %d: %d of %d", p.nameOf(r.Sweep), r.Round, r.Done+1, r.Of)
	p.show(done, phase, status.Notice{Phase: phase, Done: 1})
}

func (p *progress) nameOf(sweep int) string {
	s := &p.run.Sweeps[sweep]
	return s.Mode + " " + units.Size(s.MessageBytes)
}

func (p *progress) show(done float64, text string, notice status.Notice) {
	p.drawn = time.Now()
	if time.Since(p.posted) >= postPeriod {
		notice.Deadline, p.posted = p.limit.deadline, time.Now()
		p.post(notice.String())
	}
	if p.terminal {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.bar.Describe(text)
		_ = p.bar.Set(min(int(done*barSteps), barSteps-1))
	} else if time.Since(p.logged) >= max(logPeriod, time.Since(p.began)/10) {
		p.logged = time.Now()
		p.Note("%3d%% %s", min(int(100*done), 99), text)
	}
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
