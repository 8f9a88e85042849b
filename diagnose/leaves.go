package diagnose

import (
	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

// Leaves returns a number for each rank, which is the same for ranks whose hosts are on one leaf switch.
// It is -1 where no topology tells. The run needs no sweeps.
func Leaves(run *results.Run, opt Options) ([]int, error) {
	c, err := newChecker(run, opt)
	if err != nil {
		return nil, err
	}
	ends := make([]fabric.End, len(c.Hosts))
	for i, h := range c.Hosts {
		ends[i] = fabric.End{Node: h.Node, Host: h.Name}
	}
	layout := new(fabric.Layout)
	if c.topology != nil {
		layout = c.topology.Place(ends)
	}
	leaves := make([]int, len(run.Ranks))
	for rank, host := range c.HostOf {
		leaves[rank] = int(layout.Leaf(host))
	}
	return leaves, nil
}
