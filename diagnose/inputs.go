package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

// Topology says which hosts hang on which switches, and how those are linked.
type Topology struct{ m *fabric.Map }

// ReadTopology reads Slurm's topology.conf or topology.yaml, or the output of
// `scontrol show topology` or of ibnetdiscover.
func ReadTopology(r io.Reader) (*Topology, error) {
	m, err := fabric.Read(r)
	if err != nil {
		return nil, err
	}
	return &Topology{m}, nil
}

// Routes are the forwarding tables of an InfiniBand subnet.
type Routes struct{ t *fabric.Tables }

// ReadRoutes reads the output of dump_fts, with or without -n.
func ReadRoutes(r io.Reader) (*Routes, error) {
	t, err := fabric.ReadTables(r)
	if err != nil {
		return nil, err
	}
	return &Routes{t}, nil
}

// useTopology settles the topology and the routes.
func (c *checker) useTopology(opt Options) error {
	if opt.Routes != nil && (opt.Topology == nil || !opt.Topology.m.Cabled) {
		return errors.New("routes need the output of ibnetdiscover as the topology")
	}
	if opt.Topology == nil {
		c.topology = c.recordedTopology()
		return nil
	}
	c.topology = opt.Topology.m
	layout := c.Place(c.topology)
	if layout.Placed == 0 && len(c.Hosts) > 0 {
		return fmt.Errorf("the topology has none of the run's hosts: it has names such as %q, and the run such as %q",
			c.topology.Adapters[0].Host, c.Hosts[0].Name)
	}
	var missing []string
	for h, adapter := range layout.Adapter {
		if adapter < 0 {
			missing = append(missing, c.Hosts[h].Name)
		}
	}
	if len(missing) > 0 {
		c.add(Finding{Kind: KindFabric, Severity: Note, Sweep: results.Unknown,
			Summary: "The topology lacks " + fold(missing) + ", whose pairs count as far apart",
			Remedy:  "Save the topology again, or correct the hosts' names in it."})
	}
	if opt.Routes == nil {
		return nil
	}
	var err error
	if opt.Adaptive {
		c.routesDoubt = "routing is adaptive, so the forwarding tables do not tell a pair's path"
	} else if c.router, err = fabric.NewRouter(c.topology, opt.Routes.t); err != nil {
		c.routesDoubt = err.Error()
	}
	return nil
}

// recordedTopology returns what Slurm told the run, or nil. A site without a
// topology plugin answers with a sentence, which is no reason to withhold a verdict.
func (c *checker) recordedTopology() *fabric.Map {
	if m, err := fabric.Read(strings.NewReader(c.Run.Topology)); err == nil {
		return m
	}
	m, err := fabric.FromAddresses(func(yield func(node, address string) bool) {
		for _, h := range c.Hosts {
			if !yield(cmp.Or(h.Node, h.Name), c.Run.Ranks[h.Ranks[0]].Place) {
				return
			}
		}
	})
	if err != nil || len(m.Adapters) == 0 {
		return nil
	}
	return m
}
