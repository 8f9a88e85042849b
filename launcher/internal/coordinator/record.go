package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"linktest/internal/base/hostlist"
	"linktest/internal/base/shell"
	"linktest/internal/base/version"
	"linktest/launcher/internal/resultfile"
	"linktest/results"
)

// newRecord returns what is known of a run once its ranks have joined.
func newRecord(config Config, joined []*joiner) results.Run {
	run := results.Run{Tool: "linktest", Version: version.Number, Commit: version.Commit(),
		Started: config.Started, Job: config.Job,
		Topology: config.Topology}
	run.Launcher, _ = os.Hostname() // without it, the verdict takes rank 0's
	for rank, j := range joined {
		r := config.Expected[rank]
		r.Core, r.NUMA, r.CoreGroup = results.Unknown, results.Unknown, results.Unknown
		if j != nil {
			r.Host, r.Node, r.Place, r.Component = j.Host, j.Node, j.Place, cmp.Or(r.Component, j.Part)
		}
		run.Ranks = append(run.Ranks, r)
	}
	return run
}

// omitsFault reports whether a job was started without a node because that is broken.
func omitsFault(job results.Job) bool {
	return slices.ContainsFunc(job.Omitted, func(o results.OmittedNode) bool { return o.Fault })
}

// createFile begins the result with the run's record.
func (c *Coordinator) createFile(pl *planner) error {
	c.run.Settings = c.plan.Settings
	c.run.Settings.Command = c.allocation() + c.Profile.Command()
	for sweep := range c.plan.Sweeps {
		c.run.Sweeps = append(c.run.Sweeps, pl.describeSweep(sweep))
		steps, _ := c.plan.Steps(sweep)
		c.progress.planned += steps * int64(c.Profile.Iterations)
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
	if err := c.store.create(path, record); err != nil {
		return err
	}
	return c.copyEarlier()
}

// allocation returns the start of a command that asks Slurm for the run's nodes again.
func (c *Coordinator) allocation() string {
	var nodes []string
	for _, r := range c.roster.ranks {
		if r.Node == "" {
			return ""
		}
		nodes = append(nodes, r.Node)
	}
	return shell.Join("salloc", "--nodelist="+hostlist.Fold(hostlist.Sorted(nodes)),
		fmt.Sprint("--ntasks=", len(nodes)), "--exclusive", "--no-kill") + " "
}

// recordInputs stores in the run what its verdict will draw on. The measurement is worth having even if that fails.
func (c *Coordinator) recordInputs() {
	p := c.Profile
	if c.Baseline != nil {
		c.Judge.Baseline = c.Baseline(&c.run)
	}
	err := c.Judge.Record(&c.run, absolute(p.Topology), absolute(p.Routes))
	if c.Judge.Baseline != nil {
		err = errors.Join(err, resultfile.RecordBaseline(&c.run, c.Judge.Baseline, absolute(p.Baseline)))
	}
	if err != nil {
		c.incidents.note("warning: the result will not hold all that its verdict uses: %v", err)
	}
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
