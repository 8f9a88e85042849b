package start

import (
	"linktest/cgo"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

// WorkerCommand is the argument that makes the program a worker.
const WorkerCommand = "worker"

// Ranks are the workers of a run, as far as they have joined.
type Ranks struct {
	Registry *coordinator.Registry
	Expected []results.Rank
	Omitted  []results.OmittedNode

	// End waits a little for the workers to exit, and then ends them.
	End func()
}

// world returns how ranks must be started if a mode has a say in that.
func world(p *profile.Profile) *cgo.Transport {
	for _, mode := range p.Modes {
		if t, _ := cgo.Find(mode); t.World != nil {
			return &t
		}
	}
	return nil
}

// workerEnvironment also keeps the Go runtime from setting up for all the cores of a node.
func workerEnvironment(registry *coordinator.Registry) []string {
	return []string{protocol.ContactVariable + "=" + registry.Contact.String(), "GOMAXPROCS=1"}
}
