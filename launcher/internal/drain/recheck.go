package drain

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/focus"
	"linktest/launcher/internal/submit"
)

// Recheck repeats the tests by which linktest drained nodes, and resumes those that pass.
type Recheck struct {
	Request  *submit.Request // its partition counts, and its reservation supplies the partners
	Nodes    string          // a host list that narrows down the drained nodes; empty for all
	Partners string          // a host list of known-good nodes; empty for any idle ones
	DryRun   bool
	Topology *diagnose.Topology // nil for Slurm's

	Open          func(Source) (*Original, error)
	Guard         []string // a command that calls Guard
	Out, Progress io.Writer

	kept map[diagnose.Verdict]bool // of the nodes that stay drained
}

// mostSuspects of a test leave its partners in the majority, who then set the standard even if all suspects are slow.
const mostSuspects = 3

// Run returns nil if every node was resumed, and else an error with the status Fault
// if one is still faulty or NoAnswer if one could not be judged.
func (r *Recheck) Run(ctx context.Context) error {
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
	r.kept = map[diagnose.Verdict]bool{diagnose.Inconclusive: len(p.skipped) > 0}
	for _, suspects := range p.bySource() {
		err := r.recheck(ctx, p, suspects)
		if ctx.Err() != nil {
			err = fmt.Errorf("interrupted; unproven nodes stay drained (%w)", cmp.Or(err, ctx.Err()))
			return exit.With(exit.NoAnswer, err)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case r.kept[diagnose.Faulty]:
		return exit.Fault
	case r.kept[diagnose.Inconclusive]:
		return exit.NoAnswer
	}
	return nil
}

// recheck deals with suspects whose drains have one source.
func (r *Recheck) recheck(ctx context.Context, p *plan, suspects []string) error {
	source := sourceOf(p.reasons[suspects[0]])
	original, err := r.Open(source)
	if err != nil {
		r.cannotRepeat(suspects, err.Error())
		return nil
	}
	defer original.Close()
	var shown []string
	for _, node := range suspects {
		if len(original.faultsOf(node)) > 0 {
			shown = append(shown, node)
		} else {
			r.cannotRepeat([]string{node}, source.File+" shows no fault of it; a later run may have taken that name")
		}
	}
	leaves, err := submit.Leaves(ctx, p.partition, slices.Concat(shown, p.partners), r.Topology)
	if err != nil {
		return err
	}
	for suspects := range slices.Chunk(shown, min(len(p.partners)-1, mostSuspects)) {
		partners := hostlist.Sorted(focus.AllPartners(suspects, original.provenFirst(p.partners), leaves))
		fmt.Fprintf(r.Out, "Test of %s against %s in the partition %s, as in %s\n",
			hostlist.Fold(suspects), hostlist.Fold(partners), p.partition, source.File)
		if len(original.Tests) > 1 {
			fmt.Fprintln(r.Out, "What passes is tested again, with the profile and flags that were given")
		}
		if r.DryRun {
			continue
		}
		round := round{Recheck: r, plan: p, original: original, partners: partners}
		if err := round.run(ctx, suspects); err != nil {
			return err
		}
	}
	return nil
}

// keep reports nodes that stay drained.
func (r *Recheck) keep(nodes []string, verdict diagnose.Verdict, why string) {
	r.kept[verdict] = true
	fmt.Fprintf(r.Out, "%s stays drained: %s\n", hostlist.Fold(nodes), why)
}

func (r *Recheck) cannotRepeat(nodes []string, why string) {
	r.keep(nodes, diagnose.Inconclusive, "the test that drained it cannot be repeated: "+why)
	fmt.Fprintf(r.Out, "  Put back what is missing, and recheck. Or reserve it, resume it with scontrol, and "+
		"test it yourself: linktest submit PROFILE --reservation NAME --focus '%s'\n", hostlist.Fold(nodes))
}
