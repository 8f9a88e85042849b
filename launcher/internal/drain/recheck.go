package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/focus"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/submit"
)

// Recheck tests the nodes that linktest drained, and resumes the healthy ones.
type Recheck struct {
	Request  *submit.Request // its partition counts, and its reservation supplies the partners
	Nodes    string          // a host list that narrows down the drained nodes; empty for all
	Partners string          // a host list of known-good nodes; empty for any idle ones
	DryRun   bool
	Topology *diagnose.Topology // nil for Slurm's

	Judge         func(file string) (*diagnose.Result, error)
	Guard         []string // a command that calls Guard
	Out, Progress io.Writer
}

const (
	// ResultFile is where each test of a recheck goes, in the current folder.
	ResultFile = "linktest-recheck-%j.sion"
	// mostSuspects of a test leave its partners in the majority,
	// who then set the standard even if all suspects are slow.
	mostSuspects = 3
	// startLimit bounds the time for which nodes are reserved instead of drained. Slurm schedules at least once a minute.
	startLimit = 3 * time.Minute
)

// Run returns nil if every node was resumed, and else an error with the status Fault
// if one is still faulty or NoAnswer if one could not be judged.
func (r Recheck) Run(ctx context.Context) error {
	p, err := r.plan(ctx)
	if err != nil {
		return err
	}
	for _, line := range p.skipped.Lines() {
		fmt.Fprintln(r.Out, "Cannot test", line)
	}
	if len(p.suspects)+len(p.skipped) == 0 {
		fmt.Fprintln(r.Out, "No node is drained by linktest.")
	}
	verdicts := map[diagnose.Verdict]bool{diagnose.Inconclusive: len(p.skipped) > 0}
	leaves, err := submit.Leaves(ctx, p.partition, slices.Concat(p.suspects, p.partners), r.Topology)
	if err != nil {
		return err
	}
	for suspects := range slices.Chunk(p.suspects, max(1, min(len(p.partners)-1, mostSuspects))) {
		partners := focus.AllPartners(suspects, p.partners, leaves)
		fmt.Fprintf(r.Out, "Test of %s against %s in the partition %s\n", hostlist.Fold(suspects), hostlist.Fold(partners), p.partition)
		if r.DryRun {
			continue
		}
		if err := r.round(ctx, p, suspects, partners, verdicts); ctx.Err() != nil {
			return exit.With(exit.NoAnswer, fmt.Errorf("interrupted; unproven nodes stay drained (%w)", cmp.Or(err, ctx.Err())))
		} else if err != nil {
			return err
		}
	}
	switch {
	case verdicts[diagnose.Faulty]:
		return exit.Fault
	case verdicts[diagnose.Inconclusive]:
		return exit.NoAnswer
	}
	return nil
}

func (r Recheck) round(ctx context.Context, p *plan, suspects, partners []string, verdicts map[diagnose.Verdict]bool) error {
	reasons := map[string]string{}
	for _, name := range suspects {
		reasons[name] = p.reasons[name]
	}
	nodes := hostlist.Sorted(slices.Concat(suspects, partners))
	h, err := newHold(ctx, nodes, reasons, r.Guard)
	if err != nil {
		return err
	}
	file, err := r.test(ctx, h, p.partition, nodes, suspects)
	if err = errors.Join(err, h.release()); err != nil {
		return err
	}
	result, err := r.Judge(file)
	if err != nil {
		return exit.With(exit.NoAnswer, fmt.Errorf("%s stays drained: %v", hostlist.Fold(suspects), err)) //nolint:errorlint // its status would win
	}
	for _, name := range suspects {
		verdict := verdictOn(name, partners, result)
		if verdict != diagnose.Healthy {
			verdicts[verdict] = true
			fmt.Fprintf(r.Out, "%s stays drained: it is %s in %s\n", name, verdict, file)
			continue
		}
		resumed, err := h.lift(ctx, []string{name})
		switch {
		case err != nil:
			return fmt.Errorf("cannot resume %s: %w", name, err)
		case len(resumed) == 0:
			verdicts[diagnose.Inconclusive] = true
			fmt.Fprintf(r.Out, "Left %s alone: it is healthy in %s, but somebody else has changed its state\n", name, file)
		default:
			fmt.Fprintf(r.Out, "Resumed %s: it is healthy in %s\n", name, file)
		}
	}
	awaitAnswer(ctx, suspects)
	return nil
}

// awaitAnswer gives resumed nodes a moment to become usable: newer releases mark them as not responding until the next ping.
func awaitAnswer(ctx context.Context, names []string) {
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(500 * time.Millisecond) {
		nodes, err := readNodes(ctx)
		silent := func(name string) bool { return unclaimed(nodes[name]) && nodes[name].Is("not_responding") }
		if err != nil || !slices.ContainsFunc(names, silent) {
			return
		}
	}
}

// verdictOn judges a suspect. To be as good as its partners proves something only if two of them are healthy.
func verdictOn(suspect string, partners []string, r *diagnose.Result) diagnose.Verdict {
	verdict, healthy := diagnose.Inconclusive, 0
	for _, host := range r.Hosts {
		if host.Node == suspect {
			verdict = host.Verdict
		} else if host.Verdict == diagnose.Healthy && slices.Contains(partners, host.Node) {
			healthy++
		}
	}
	if verdict == diagnose.Healthy && healthy < witnesses {
		return diagnose.Inconclusive
	}
	return verdict
}

// test runs the job and returns its result file. The suspects are drained again as soon as
// the job has them, since a drain does not stop a job that is running.
func (r Recheck) test(ctx context.Context, h *hold, partition string, nodes, suspects []string) (string, error) {
	request := *r.Request
	request.Flags = append(slices.Clone(request.Flags), "--output="+ResultFile, "--no-sion-file=false", "--drain=false",
		"--focus="+hostlist.Fold(suspects))
	request.Options = [][]string{append(slices.Clone(request.Options[0]),
		"--reservation="+reservation, "--partition="+partition, "--exclusive", "--chdir=.", "--no-requeue")}
	request.On(hostlist.Fold(nodes), len(nodes))
	batch, err := request.Batch()
	if err != nil {
		return "", err
	}
	if lifted, err := h.lift(ctx, suspects); err != nil {
		return "", err
	} else if len(lifted) < len(suspects) {
		return "", fmt.Errorf("somebody else is changing the state of %s; try again", hostlist.Fold(suspects))
	}
	scheduler := slurm.Sbatch{Stderr: r.Progress}
	id, err := scheduler.Submit(context.WithoutCancel(ctx), batch)
	if err != nil {
		return "", err
	}
	for end := time.Now().Add(startLimit); ; time.Sleep(200 * time.Millisecond) {
		status, err := scheduler.Status(ctx, id)
		if err != nil {
			return "", err
		}
		if status.State != "PENDING" {
			break
		}
		if time.Now().After(end) {
			return "", fmt.Errorf("job %s did not start within %v: %s", id, startLimit, status.Reason)
		}
	}
	if err := h.restore(); err != nil {
		return "", err
	}
	// A fault among the partners does not keep the file from clearing a suspect.
	if err := submit.Wait(ctx, scheduler, id, r.Progress); err != nil && exit.Of(err) != exit.Fault && exit.Of(err) != exit.NoAnswer {
		return "", err
	}
	return strings.ReplaceAll(ResultFile, "%j", id), nil
}
