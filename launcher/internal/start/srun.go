package start

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
	"linktest/results"
)

// InJob starts the ranks of a Slurm job, except on the omitted nodes. A node on which srun
// cannot launch aborts the whole step, which is then started again without that node.
func InJob(ctx context.Context, p *profile.Profile, job *slurm.Job, omitted []results.OmittedNode,
	note func(string, ...any)) (*Ranks, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	launch := slurm.Launch{Argv: []string{self, WorkerCommand}, Stderr: os.Stderr}
	for _, o := range omitted {
		launch.Exclude = append(launch.Exclude, o.Node)
	}
	if t := world(p); t != nil {
		if launch.MPI, err = t.World.SrunPlugin(coordinator.Options(p), slurm.MPIPlugins(ctx)); err != nil {
			return nil, err
		}
	}
	for {
		n := len(job.Ranks(launch.Exclude))
		if n < min(2, len(job.Ranks(nil))) { // an inventory may have a single node
			return nil, exit.With(exit.Fault, fmt.Errorf("srun could not launch a task on %s, which leaves no pair to measure", hostlist.Fold(launch.Exclude)))
		}
		registry, err := coordinator.Open(n, false, p.Ports)
		if err != nil {
			return nil, err
		}
		launch.Env = workerEnvironment(registry)
		if n == 1 { // a lone task does not take Slurm's number for a rank
			launch.Env = append(launch.Env, protocol.RankVariable+"=0")
		}
		// The step must outlive a request to stop, which the ranks answer with their results.
		step, err := job.Start(context.WithoutCancel(ctx), launch)
		if err != nil {
			registry.Close()
			return nil, err
		}
		if !registry.Wait(ctx, step.Done(), p.StartTimeout) && ended(step, 0) && ctx.Err() == nil {
			if next, ok := step.Again(); ok {
				note("srun could not start every rank; trying again")
				registry.Close()
				launch = next
				continue
			}
		}
		ranks := &Ranks{Registry: registry, Expected: expected(step.Place(registry.Nodes())), End: func() {
			registry.Close()
			ended(step, time.Second)
			step.Kill()
		}}
		ranks.Omitted = slices.Clone(omitted)
		for _, node := range launch.Exclude[len(omitted):] {
			ranks.Omitted = append(ranks.Omitted, results.OmittedNode{Node: node, Reason: "srun could not launch a task there", Fault: true})
		}
		return ranks, nil
	}
}

func ended(step *slurm.Step, patience time.Duration) bool {
	select {
	case <-step.Done():
		return true
	case <-time.After(max(patience, time.Millisecond)):
		return false
	}
}

func expected(placed []slurm.Rank) []results.Rank {
	ranks := make([]results.Rank, len(placed))
	for i, r := range placed {
		ranks[i] = results.Rank{Host: r.Node, Node: r.Node, Component: r.Component}
	}
	return ranks
}
