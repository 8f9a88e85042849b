package laws

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/internal/facts/pairfile"
	"linktest/results"
	"linktest/sionfile"
	"linktest/tests/plain"
	"linktest/views"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	count     = flag.Uint64("count", 2, "seeds for each scenario and each file")
	measured  = flag.String("measured", "", "a `folder` of CSV files of pairs to try too")
)

// subject is a result in memory, which a test may change.
type subject struct {
	*testing.T
	rng      *rand.Rand
	run      *results.Run
	cells    plain.Matrices
	dumps    plain.Dumps
	baseline *results.Run
	trial    *plain.Trial // nil for a file
}

// overAll tries a law on simulated runs and on files.
func overAll(t *testing.T, law func(*subject)) {
	overSimulated(t, plain.Scenarios, func(*plain.Setting) {}, law)
	overFiles(t, law)
}

func overSimulated(t *testing.T, scenarios []string, change func(*plain.Setting), law func(*subject)) {
	for _, scenario := range scenarios {
		overSeeds(t, scenario, func(t *testing.T, seed uint64) {
			setting := plain.Draw(scenario, seed)
			change(&setting)
			trial, err := plain.Simulate(setting)
			must(t, err)
			t.Log(trial)
			s := load(t, trial.Run)
			s.trial, s.dumps = trial, trial.Dumps
			law(s)
		})
	}
}

func overFiles(t *testing.T, law func(*subject)) {
	paths := find(t, "../../diagnose/testdata/cases", "*.sion")
	if *measured != "" {
		paths = append(paths, find(t, *measured, "*.csv")...)
	}
	for _, path := range paths {
		overSeeds(t, filepath.Base(path), func(t *testing.T, _ uint64) {
			law(loadFile(t, path))
		})
	}
}

func loadFile(t *testing.T, path string) *subject {
	if filepath.Ext(path) == ".csv" {
		run, err := pairfile.Read(path)
		must(t, err)
		return load(t, run)
	}
	file, err := sionfile.Open(path)
	must(t, err)
	defer file.Close()
	return load(t, file.Run)
}

func overSeeds(t *testing.T, name string, test func(t *testing.T, seed uint64)) {
	for seed := *firstSeed; seed < *firstSeed+*count; seed++ {
		t.Run(fmt.Sprintf("%s,seed=%d", name, seed), func(t *testing.T) { test(t, seed) })
	}
}

// find returns the results in a folder, without the index that describes them.
func find(t *testing.T, folder, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	must(t, err)
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "index.csv" })
	if len(paths) == 0 {
		t.Fatalf("%s has no %s; give its absolute path", folder, pattern)
	}
	return paths
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load copies a run's ranks, sweeps, retests and cells. Its random numbers follow from the test's name, seed included.
func load(t *testing.T, original *results.Run) *subject {
	name := fnv.New64()
	name.Write([]byte(t.Name()))
	run := *original
	run.Ranks, run.Sweeps = slices.Clone(run.Ranks), slices.Clone(run.Sweeps)
	s := &subject{T: t, rng: rand.New(rand.NewPCG(name.Sum64(), 0)), run: &run}
	for i := range run.Sweeps {
		sweep := &run.Sweeps[i]
		sweep.Steps = slices.Clone(sweep.Steps)
		sweep.Retests = slices.Clone(sweep.Retests)
		sweep.Devices = slices.Clone(sweep.Devices)
		var rows [][]results.Cell
		for from := range run.Ranks {
			row, err := original.Cells(nil, i, from)
			must(t, err)
			rows = append(rows, row)
		}
		s.cells = append(s.cells, rows)
	}
	s.cells.Fill(s.run)
	return s
}

func (s *subject) clone() *subject {
	c := load(s.T, s.run)
	c.rng, c.dumps, c.trial = s.rng, s.dumps, s.trial
	return c
}

func (s *subject) judge() (*diagnose.Result, error) {
	s.cells.Fill(s.run)
	options, err := s.dumps.Options()
	must(s.T, err)
	options.Baseline = s.baseline
	return diagnose.Check(s.run, options)
}

func (s *subject) check() *diagnose.Result {
	s.Helper()
	r, err := s.judge()
	must(s.T, err)
	return r
}

// text returns a verdict as `linktest check` prints it.
func (s *subject) text(r *diagnose.Result) string {
	var text strings.Builder
	must(s.T, views.Write(&text, s.run, r))
	return text.String()
}
