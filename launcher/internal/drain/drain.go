package drain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"linktest/diagnose"
	"linktest/internal/base/hostlist"
	"linktest/internal/base/shell"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
	"linktest/results"
)

// AsAsked drains the nodes that have a confirmed host fault in the run, if the settings ask for that. Out takes a
// line for each node. It fails only if it cannot tell what is safe, or Slurm fails: going past the limit and
// lacking the privilege are outcomes that it reports.
func AsAsked(ctx context.Context, p *profile.Profile, run *results.Run, r *diagnose.Result, source Source, out io.Writer) error {
	wanted := p.Drain || p.DrainDryRun || p.DrainBroken && !p.Given("drain")
	if !wanted {
		return nil
	}
	tested := slurm.RanksByNode(run)
	limit := p.DrainLimit.Of(len(tested))
	var err error
	if source.File, err = filepath.Abs(source.File); err != nil {
		return err
	}
	reasons, err := culprits(run, r, source, p.DrainBroken, out)
	if err != nil {
		return fmt.Errorf("drained nothing: %w", err)
	}
	names := hostlist.Sorted(slices.Collect(maps.Keys(reasons)))
	switch {
	case len(names) == 0:
		fmt.Fprintln(out, "Nothing to drain: no node has a confirmed host fault.")
		return nil
	case len(names) > limit:
		fmt.Fprintf(out, "Drained nothing: %d of %d nodes are at fault (%s), and the limit is %d. Look for a common cause, or raise --drain-limit.\n",
			len(names), len(tested), hostlist.Fold(names), limit)
		return nil
	}
	cluster, err := slurm.Cluster(ctx)
	if err == nil && cluster != run.Job.Cluster {
		err = fmt.Errorf("%s comes from the cluster %q, and this is %q", source.File, run.Job.Cluster, cluster)
	}
	if err != nil {
		return fmt.Errorf("drained nothing: %w", err)
	}
	return apply(ctx, names, reasons, p.DrainDryRun, out)
}

// culprits returns the reason for each node to drain.
func culprits(run *results.Run, r *diagnose.Result, source Source, broken bool, out io.Writer) (map[string]string, error) {
	reasons := map[string]string{}
	for _, f := range r.Findings {
		if f.Severity != diagnose.Fault {
			continue
		}
		objection, err := objectionTo(&f, run, r, broken)
		if err != nil {
			return nil, err
		}
		if objection != "" {
			fmt.Fprintln(out, oneLine("Not draining for this, "+objection+": "+f.Summary))
			continue
		}
		for _, node := range f.Nodes {
			reasons[node] = source.reason(&f)
		}
	}
	return reasons, nil
}

// objectionTo says why nothing is drained for a fault, or returns "".
func objectionTo(f *diagnose.Finding, run *results.Run, r *diagnose.Result, broken bool) (string, error) {
	confirmed := f.Kind == diagnose.KindHost && f.Confirmed
	switch {
	case !confirmed && isBroken(f) && !broken:
		return "without --drain-broken", nil
	case !confirmed && !isBroken(f) && f.Kind != diagnose.KindHost:
		return "as only findings of kind host are drained", nil
	case !confirmed && !isBroken(f):
		return "which no retest confirmed", nil
	case len(f.Nodes) == 0:
		return "since the file has no Slurm node name", nil
	case !confirmed:
		return doubtAbout(f, run, r)
	}
	return "", nil
}

func apply(ctx context.Context, names []string, reasons map[string]string, dryRun bool, out io.Writer) error {
	var nodes map[string]slurm.Node
	for _, name := range names {
		if nodes == nil {
			var err error
			if nodes, err = readNodes(ctx); err != nil {
				return fmt.Errorf("did not drain %s: %w", name, err)
			}
		}
		node, known := nodes[name]
		command := drainCommand(name, reasons[name])
		switch {
		case !known:
			fmt.Fprintf(out, "Left %q alone: Slurm shows no such node.\n", name)
		case !unclaimed(node):
			fmt.Fprintf(out, "Left %s alone: it is %s.\n", name, node.Condition())
		case dryRun:
			fmt.Fprintln(out, shell.Join(command...))
		default:
			switch err := slurm.Change(ctx, command...); {
			case errors.Is(err, slurm.ErrPrivilege):
				dryRun = true
				fmt.Fprintf(out, "You lack the privilege to drain nodes. An administrator can run:\n%s\n", shell.Join(command...))
			case err != nil:
				return fmt.Errorf("cannot drain %s: %w", name, err)
			default:
				fmt.Fprintf(out, "Drained %s: %s\n", name, reasons[name])
				nodes = nil
			}
		}
	}
	return nil
}

// unclaimed says whether nobody has taken the node out of service.
func unclaimed(node slurm.Node) bool { return node.Reason == "" && !node.Is("drain", "down", "fail") }

func drainCommand(node, reason string) []string {
	return []string{"scontrol", "update", "nodename=" + node, "state=drain", "reason=" + reason}
}

func readNodes(ctx context.Context) (map[string]slurm.Node, error) {
	list, err := slurm.Nodes(ctx)
	nodes := map[string]slurm.Node{}
	for _, node := range list {
		nodes[node.Name] = node
	}
	return nodes, err
}
