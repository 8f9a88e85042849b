package drain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/internal/base/shell"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
	"linktest/results"
)

// Options bound what Drain does.
type Options struct {
	Limit  string // a number of nodes such as "3", or a share of the run's nodes such as "10%"
	Broken bool   // also drain hosts that are unreachable, flapping or short of a port
	DryRun bool
	Flags  []string  // as in Source
	Out    io.Writer // takes a line for each node
}

// ParseLimit returns how many of so many nodes a limit allows. A share above zero allows at least one.
func ParseLimit(limit string, nodes int) (int, error) {
	text, isShare := strings.CutSuffix(strings.TrimSpace(limit), "%")
	if count, err := strconv.ParseUint(text, 10, 31); err == nil && !isShare {
		return int(count), nil
	}
	share, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if valid := err == nil && isShare && share >= 0 && share <= 100; !valid {
		return 0, exit.Usagef("the drain limit %q is neither a number of nodes nor a share such as 10%%", limit)
	}
	if share == 0 {
		return 0, nil
	}
	return max(1, int(share*float64(nodes)/100)), nil
}

// AsAsked calls Drain if the settings ask for it. The flags are as in Source.
func AsAsked(ctx context.Context, p *profile.Profile, run *results.Run, r *diagnose.Result, file string,
	out io.Writer, flags ...string) error {
	wanted := p.Drain || p.DrainDryRun || p.DrainBroken && !p.Given("drain")
	if !wanted {
		return nil
	}
	return Drain(ctx, run, r, file, Options{Limit: p.DrainLimit, Broken: p.DrainBroken, DryRun: p.DrainDryRun,
		Flags: flags, Out: out})
}

// Drain drains the nodes that have a confirmed host fault in the run, which was read from
// file. It fails only if it cannot tell what is safe, or Slurm fails: going past the limit and
// lacking the privilege are outcomes that it reports.
func Drain(ctx context.Context, run *results.Run, r *diagnose.Result, file string, o Options) error {
	tested := map[string]bool{}
	for _, rank := range run.Ranks {
		tested[rank.Node] = true
	}
	limit, err := ParseLimit(o.Limit, len(tested))
	if err != nil {
		return err
	}
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	reasons, err := culprits(run, r, file, o)
	if err != nil {
		return fmt.Errorf("drained nothing: %w", err)
	}
	names := hostlist.Sorted(slices.Collect(maps.Keys(reasons)))
	switch {
	case len(names) == 0:
		fmt.Fprintln(o.Out, "Nothing to drain: no node has a confirmed host fault.")
		return nil
	case len(names) > limit:
		fmt.Fprintf(o.Out, "Drained nothing: %d of %d nodes are at fault (%s), and the limit is %d. Look for a common cause, or raise --drain-limit.\n",
			len(names), len(tested), hostlist.Fold(names), limit)
		return nil
	}
	cluster, err := slurm.Cluster(ctx)
	if err == nil && cluster != run.Job.Cluster {
		err = fmt.Errorf("%s comes from the cluster %q, and this is %q", file, run.Job.Cluster, cluster)
	}
	if err != nil {
		return fmt.Errorf("drained nothing: %w", err)
	}
	return apply(ctx, names, reasons, o)
}

// culprits returns the reason for each node to drain.
func culprits(run *results.Run, r *diagnose.Result, file string, o Options) (map[string]string, error) {
	reasons := map[string]string{}
	for _, f := range r.Findings {
		if f.Severity != diagnose.Fault {
			continue
		}
		objection, err := objectionTo(&f, run, r, o.Broken)
		if err != nil {
			return nil, err
		}
		if objection != "" {
			fmt.Fprintln(o.Out, oneLine("Not draining for this, "+objection+": "+f.Summary))
			continue
		}
		for _, node := range f.Nodes {
			reasons[node] = Source{File: file, Flags: o.Flags}.reason(&f)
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

func apply(ctx context.Context, names []string, reasons map[string]string, o Options) error {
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
			fmt.Fprintf(o.Out, "Left %q alone: Slurm shows no such node.\n", name)
		case !unclaimed(node):
			fmt.Fprintf(o.Out, "Left %s alone: it is %s.\n", name, node.Condition())
		case o.DryRun:
			fmt.Fprintln(o.Out, shell.Join(command...))
		default:
			switch err := slurm.Change(ctx, command...); {
			case errors.Is(err, slurm.ErrPrivilege):
				o.DryRun = true
				fmt.Fprintf(o.Out, "You lack the privilege to drain nodes. An administrator can run:\n%s\n", shell.Join(command...))
			case err != nil:
				return fmt.Errorf("cannot drain %s: %w", name, err)
			default:
				fmt.Fprintf(o.Out, "Drained %s: %s\n", name, reasons[name])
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
