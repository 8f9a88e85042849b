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

	"linktest/internal/units"
	"linktest/results"
)

// progress tells the user on stderr how far the run is. It draws only when a step
// has ended, since drawing takes a core that a rank may be timing on.
type progress struct {
	mu       sync.Mutex
	terminal bool
	bar      *progressbar.ProgressBar
	lines    *linkTestLines // nil unless srun or mpirun started the ranks
	run      *results.Run
	began    time.Time
	logged   time.Time
	steps    int
}

const barSteps = 1000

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
	p.Note("%s on %s, %s, %s", units.Count(len(run.Ranks), "rank"), units.Count(len(hosts), "host"), strings.Join(ways, " and "), units.Count(len(run.Sweeps), "sweep"))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run, p.began, p.logged = run, time.Now(), time.Now(); p.terminal {
		p.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(24),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true))
	}
}

func (p *progress) Step(sweep int, step results.Step, done float64) {
	p.lines.step(p.run, sweep, step)
	p.steps++
	spent := time.Since(p.began)
	// A log gets a line every 5 s at first, and ever fewer in a long run.
	if !p.terminal && time.Since(p.logged) < max(5*time.Second, spent/10) {
		return
	}
	p.logged = time.Now()
	left := time.Duration(float64(spent) * (1 - done) / max(done, 1e-6)).Round(time.Second)
	s := &p.run.Sweeps[sweep]
	text := fmt.Sprintf("%s %s, step %d, %v left", s.Mode, units.Size(s.MessageBytes), p.steps, left)
	if !p.terminal {
		p.Note("%3.0f%% %s", 100*done, text)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bar.Describe(text)
	_ = p.bar.Set(min(int(done*barSteps), barSteps-1))
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
