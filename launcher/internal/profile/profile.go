package profile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"linktest/cgo"
	"linktest/internal/base/shell"
	"linktest/internal/run/control"
	"linktest/results"
)

// Limits on what a run may ask for.
const (
	MaxRanks        = 1 << 22 // over twice the largest LinkTest run
	MaxMessageBytes = 1 << 36
	maxSweeps       = 256 // sizes in a list
	maxBuffers      = 1 << 16
	maxMessages     = 1 << 30
	maxProfileBytes = 1 << 20
)

// Profile is everything that a user can choose about a run.
type Profile struct {
	Path string // of the file; empty without one
	Text string // of the file, as UTF-8 with Unix line ends and no byte order mark

	Tasks        int
	Modes        []string
	Interfaces   []string
	Ports        control.Ports
	Devices      []string
	Excluded     []string // devices
	GPUMap       []GPUPair
	Rails        bool
	Provider     string
	MPILibrary   string
	Kernel       results.Kernel
	Sizes        []int64
	Messages     int
	Warmup       int
	Retests      int
	RetestTime   time.Duration
	Serial       bool
	Bisection    bool
	AllToAll     bool
	AcrossHosts  bool
	Group        Group // set only by the mympingpong command
	Randomize    bool
	ShuffleSteps bool
	Pairings     int
	Seed         uint64
	Rounds       int
	Iterations   int
	Runtime      time.Duration
	Budget       time.Duration
	Quick        bool
	Cover        bool
	Focus        []string
	Resume       string
	Scaling      bool
	Timeout      time.Duration
	CellTime     time.Duration
	StartTimeout time.Duration
	Grace        time.Duration

	Patterns      []results.Pattern
	Streams       int // or AutoStreams
	Rings         int // in shuffled orders
	Senders       int
	RailsTogether bool
	Loads         []results.Load // under which latency is measured
	LoadTime      time.Duration
	Tails         bool

	Buffers       int
	RandomBuffers bool
	BufferSeed    uint32
	CheckBuffers  bool
	GPUMemory     bool

	Verbs cgo.VerbsOptions

	Output       string
	Report       string
	NoFile       bool
	NoReport     bool
	ParallelFile bool
	Title        string
	Units        string
	Markdown     string
	Prometheus   string
	JUnit        string
	Verbose      bool

	Check       bool
	Limits      results.Limits
	Topology    string
	Routes      string
	PortNames   string
	Adaptive    bool
	Baseline    string
	Drain       bool
	DrainBroken bool
	DrainLimit  NodeLimit
	DrainDryRun bool

	Classes          []Class
	Oversubscription float64

	given map[string]string // flag name to the text that the profile or a flag set it to
}

// Group limits the pairs by host and core number, as mympingpong's group modes do.
type Group int

// The groups.
const (
	Everyone   Group = iota
	Near             // the same host or the same core number
	Apart            // neither
	WithinHost       // the same host
)

// Default returns the settings of a run with no profile and no flags.
func Default() *Profile {
	p := &Profile{given: map[string]string{}}
	for _, s := range p.settings() {
		if s.initial != "" {
			if err := s.set(s.initial); err != nil {
				panic(err)
			}
		}
	}
	return p
}

// Given reports whether the user chose the setting that has this flag name.
func (p *Profile) Given(flag string) bool {
	_, ok := p.given[flag]
	return ok
}

// Set gives a setting a value, as its flag would.
func (p *Profile) Set(flag, text string) error {
	for _, s := range p.settings() {
		if s.flag == flag {
			return p.assign(s, text)
		}
	}
	return fmt.Errorf("there is no setting --%s", flag)
}

func (p *Profile) assign(s setting, text string) error {
	if err := s.set(text); err != nil {
		return err
	}
	p.given[s.flag] = text
	return nil
}

// Command returns a shell command that repeats the measurement, without its outputs or actions.
func (p *Profile) Command() string {
	words := []string{"linktest", "run"}
	for _, s := range p.settings() {
		text, given := p.given[s.flag]
		otherDefault := s.quick != "" && (p.Quick || p.Tails || p.Focus != nil)
		switch {
		case !given || text == s.initial && !otherDefault:
		case strings.HasPrefix(s.key, "output.") || strings.HasPrefix(s.key, "check.drain"):
		case s.kind == boolKind && text == "true":
			words = append(words, "--"+s.flag)
		default:
			words = append(words, "--"+s.flag+"="+text)
		}
	}
	return shell.Join(words...)
}

// choosesPairs reports whether the user has said who meets whom in a step.
func (p *Profile) choosesPairs() bool {
	return p.Given("rounds") && p.Rounds > 0 || p.Pairings > 0 || p.Bisection || p.Scaling || p.Serial
}

// MayCover reports whether a short run may take a cover in place of random steps, unasked.
func (p *Profile) MayCover() bool { return !p.Given("cover") && !p.choosesPairs() && p.Focus == nil }

// settle fills in what one setting implies for others, and refuses contradictions.
func (p *Profile) settle() error {
	if p.Quick {
		for _, s := range p.settings() {
			if s.quick != "" && !p.Given(s.flag) {
				if err := s.set(s.quick); err != nil {
					return err
				}
			}
		}
	}
	if err := p.settleFocus(); err != nil {
		return err
	}
	if err := p.settleLoads(); err != nil {
		return err
	}
	shuffles := p.Randomize || p.Pairings > 0 || p.ShuffleSteps || p.Has(results.Ring) && p.Rings > 0
	if (shuffles || p.Rounds > 0 || p.Budget > 0) && !p.Given("seed-randomize-tasks") {
		if err := p.Set("seed-randomize-tasks", strconv.FormatUint(uint64(rand.Uint32()), 10)); err != nil {
			return err
		}
	}
	if p.Randomize {
		p.Pairings = max(p.Pairings, 1)
	}
	if !p.Given("randomize-buffers") {
		p.RandomBuffers = p.Given("seed-buffers")
	}
	p.Drain = p.Drain || p.DrainBroken && !p.Given("drain")
	if p.Drain { // Command leaves the action out, and must keep what it implies
		if err := p.Set("check", "true"); err != nil {
			return err
		}
	}
	switch {
	case p.NoFile && p.ParallelFile:
		return errors.New("--no-sion-file and --parallel-sion-file contradict each other")
	case p.NoFile && p.Drain:
		return errors.New("--drain needs a result file to name in the reason; leave out --no-sion-file")
	case p.Budget > 0 && p.Runtime > p.Budget:
		return fmt.Errorf("--min-runtime %v does not fit --budget %v", p.Runtime, p.Budget)
	case p.Scaling && (p.Bisection || p.Serial):
		return errors.New("--scaling loads all links of a group of hosts at once, so it goes with neither --bisection nor --serial-tests")
	case p.Cover && p.choosesPairs():
		return errors.New("--cover chooses the pairs itself, so it goes with none of " +
			"--rounds, --pairings, --randomize, --bisection, --scaling and --serial-tests")
	case len(p.GPUMap) > 0 && !p.GPUMemory:
		return errors.New("--gpu-map needs --use-gpu-memory")
	case p.Routes != "" && p.Topology == "":
		return errors.New("--routes needs --topology with the output of ibnetdiscover")
	}
	return nil
}
