package session

import (
	"context"
	"time"

	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/start"
	"linktest/results"
)

// Inventory has one rank on each node of a job describe its host. It also names the nodes that did not answer.
func Inventory(ctx context.Context, job *slurm.Job) (hosts []results.Host, silent []string, err error) {
	p, observer := profile.Default(), newProgress(false)
	job.SetTasks(len(job.Slots))
	ranks, err := start.InJob(ctx, p, job, nil, observer.Note)
	if err != nil {
		return nil, nil, err
	}
	defer ranks.End()
	c := coordinator.New(ctx, ranks.Registry,
		coordinator.Config{Profile: p, Started: time.Now(), Expected: ranks.Expected,
			Observer: observer})
	defer c.Close()
	hosts, silent = c.Inventory()
	for _, omitted := range ranks.Omitted {
		silent = append(silent, omitted.Node)
	}
	return hosts, silent, nil
}
