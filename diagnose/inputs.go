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
type Topology struct{ file *fabric.File }

// ReadTopology reads Slurm's topology.conf or topology.yaml, or the output of `scontrol show topology`
// or of ibnetdiscover, with or without -p. Of several topologies, a check takes the one with the run's hosts.
func ReadTopology(r io.Reader) (*Topology, error) {
	file, err := fabric.ReadFile(r)
	if err != nil {
		return nil, err
	}
	return &Topology{file}, nil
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

// useInputs settles the topology, the routes and the declarations. Each comes from the options, else from the run.
func (c *checker) useInputs(opt Options) error {
	c.adaptive = opt.Adaptive || c.Run.Inputs.Adaptive
	c.useDeclared(opt.Declared)
	c.portNames = c.Run.PortNames
	if opt.PortNames != nil {
		c.portNames = opt.PortNames.byAddress
	}
	if stored := c.Run.Inputs.Baseline; opt.Baseline == nil && stored.Path != "" {
		c.missInput("baseline", stored)
	}
	if err := c.useTopology(opt.Topology); err != nil {
		return err
	}
	if err := c.useRoutes(opt.Routes); err != nil {
		return err
	}
	switch {
	case (opt.ErrorsBefore == nil) != (opt.ErrorsAfter == nil):
		return errors.New("the output of ibqueryerrors is needed from both before and after the run")
	case opt.ErrorsAfter != nil && !c.cabled():
		return errors.New("the output of ibqueryerrors needs that of ibnetdiscover as the topology")
	}
	return nil
}

func (c *checker) cabled() bool { return c.topology != nil && c.topology.Cabled }

// missInput says that a file which the run was judged with is not at hand. Without it the run cannot be called healthy.
func (c *checker) missInput(what string, input results.Input) {
	it := runItem("input:"+what, KindConfig, unclosed,
		fmt.Sprintf("The run was judged with the %s %s, which is not at hand", what, input.Path),
		"Give it with --"+what+".")
	it.doubt = "so this verdict may differ"
	c.add(it)
}

func (c *checker) useTopology(given *Topology) error {
	stored := c.Run.Inputs.Topology
	var file *fabric.File
	switch {
	case given != nil:
		file = given.file
	case stored.Packed != nil:
		var err error
		if file, err = fabric.UnpackFile(stored.Packed); err != nil {
			return fmt.Errorf("the topology that the run stored: %w", err)
		}
	default:
		if stored.Path != "" {
			c.missInput("topology", stored)
		}
		c.topology = c.recordedTopology()
		return nil
	}
	m, held := fabric.Choose(file.Maps, hostNames(c.Run))
	if len(m.Adapters) == 0 { // it is flat
		return nil
	}
	missing := c.hostsMissingIn(m)
	if held == 0 && len(missing) == len(c.Hosts) && len(c.Hosts) > 0 {
		return fmt.Errorf("the topology has none of the run's hosts: it has names such as %q, and the run such as %q",
			m.Adapters[0].Host, c.Hosts[0].Name)
	}
	c.topology, c.given = m.AtAddresses(c.addresses), true
	if len(missing) > 0 {
		c.add(runItem("input:hosts", KindFabric, remark,
			"The topology lacks "+fold(missing)+", whose pairs count as far apart",
			"Save the topology again, or correct the hosts' names in it."))
	}
	return nil
}

// hostsMissingIn returns those of which a map has neither the name nor the GUID of a port.
func (c *checker) hostsMissingIn(m *fabric.Map) (missing []string) {
	placed := nameSet{}
	for _, a := range m.AtAddresses(c.addresses).Adapters {
		placed.add(a.Host)
	}
	for host := range adaptersByGUID(c.Run, m) {
		placed.add(host)
	}
	for _, h := range c.Hosts {
		if !placed.has(h.Name) && !placed.has(h.Node) {
			missing = append(missing, h.Name)
		}
	}
	return missing
}

// adaptersByGUID returns, by host, the adapters of a map that have the GUID of one of its ports.
func adaptersByGUID(run *results.Run, m *fabric.Map) map[string][]int {
	hostOf := map[string]string{}
	for _, h := range run.Hosts {
		for _, port := range h.Details {
			hostOf[port.GUID] = h.Name
		}
	}
	adapters := map[string][]int{}
	for i, a := range m.Adapters {
		if host, found := hostOf[fmt.Sprintf("0x%016x", a.GUID)]; found && a.GUID != 0 {
			adapters[host] = append(adapters[host], i)
		}
	}
	return adapters
}

func (c *checker) useRoutes(given *Routes) error {
	stored := c.Run.Inputs.Routes
	var tables *fabric.Tables
	var err error
	switch {
	case given != nil && !c.cabled():
		return errors.New("routes need the output of ibnetdiscover as the topology")
	case given != nil:
		tables = given.t
	case stored.Path == "" && stored.Packed == nil, !c.cabled():
		return nil
	case stored.Packed == nil:
		c.missInput("routes", stored)
		return nil
	default:
		if tables, err = fabric.UnpackTables(stored.Packed, c.topology); err != nil {
			return fmt.Errorf("the routes that the run stored: %w", err)
		}
	}
	if c.adaptive {
		c.routesDoubt = "routing is adaptive, so the forwarding tables do not tell a pair's path"
		return nil
	}
	if c.router, err = fabric.NewRouter(c.topology, tables); err != nil {
		c.routesDoubt = err.Error()
	}
	return nil
}

// addresses yields each node with its SLURM_TOPOLOGY_ADDR.
func (c *checker) addresses(yield func(node, address string) bool) {
	for _, h := range c.Hosts {
		if !yield(cmp.Or(h.Node, h.Name), c.Run.Ranks[h.Ranks[0]].Place) {
			return
		}
	}
}

// recordedTopology returns what Slurm told the run, or nil. A site without a
// topology plugin answers with a sentence, which is no reason to withhold a verdict.
func (c *checker) recordedTopology() *fabric.Map {
	var maps []*fabric.Map
	if file, err := fabric.ReadFile(strings.NewReader(c.Run.Topology)); err == nil {
		maps = file.Maps
	}
	if m, err := fabric.FromAddresses(c.addresses); err == nil {
		maps = append(maps, m)
	}
	if len(maps) == 0 {
		return nil
	}
	m, held := fabric.Choose(maps, hostNames(c.Run))
	if held == 0 {
		return nil
	}
	return m.AtAddresses(c.addresses)
}

// hostNames returns the names under which a topology or a declaration may know the hosts of a run.
func hostNames(run *results.Run) []string {
	var names []string
	for i, r := range run.Ranks {
		if i == 0 || r.Host != run.Ranks[i-1].Host || r.Node != run.Ranks[i-1].Node {
			names = append(names, r.Host, r.Node)
		}
	}
	return names
}

// nameSet holds names of hosts, whatever their case and domain.
type nameSet map[string]bool

func (s nameSet) add(names ...string) {
	for _, name := range names {
		s[fabric.ShortName(name)] = true
	}
}

func (s nameSet) has(name string) bool { return name != "" && s[fabric.ShortName(name)] }
