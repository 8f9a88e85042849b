package diagnose

import (
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

// maxPacked keeps a packed input well within a frame of the result file. The topology of a
// full subnet takes about a quarter of it.
const maxPacked = 16 << 20

// Record stores the topology, routes, port names, choice of routing and declarations in a run that has its ranks, so
// that [Check] needs no options for them. Of routes and classes it keeps what concerns the run's hosts.
// The paths name the files for the reader. A topology that has none of the hosts is not stored.
func (o Options) Record(run *results.Run, topologyPath, routesPath string) error {
	names := hostNames(run)
	run.Inputs.Adaptive = o.Adaptive
	if o.PortNames != nil {
		run.PortNames = o.PortNames.byAddress
	}
	if o.Declared != nil {
		run.Declared = declaredOf(*o.Declared, names)
	}
	if o.Topology == nil {
		return nil
	}
	m, held := fabric.Choose(o.Topology.file.Maps, names)
	adapters := m.AdaptersOf(names)
	for _, found := range adaptersByGUID(run, m) {
		adapters = append(adapters, found...)
	}
	slices.Sort(adapters)
	if held+len(adapters) == 0 && len(m.Adapters) > 0 {
		return nil
	}
	packed, err := o.Topology.file.Pack()
	run.Inputs.Topology = storedInput(topologyPath, packed)
	if err != nil || o.Routes == nil {
		return err
	}
	packed, err = o.Routes.t.Pack(m, slices.Compact(adapters))
	run.Inputs.Routes = storedInput(routesPath, packed)
	return err
}

func storedInput(path string, packed []byte) results.Input {
	if len(packed) > maxPacked {
		packed = nil
	}
	return results.Input{Path: path, Packed: packed}
}

// declaredOf cuts the classes down to some hosts.
func declaredOf(declared results.Declared, hosts []string) results.Declared {
	wanted := nameSet{}
	wanted.add(hosts...)
	classes := declared.Classes
	declared.Classes = nil
	for _, class := range classes {
		class.Hosts = slices.DeleteFunc(slices.Clone(class.Hosts), func(name string) bool { return !wanted.has(name) })
		if len(class.Hosts) > 0 {
			declared.Classes = append(declared.Classes, class)
		}
	}
	return declared
}
