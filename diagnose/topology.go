package diagnose

import (
	"io"

	"linktest/diagnose/internal/fabric"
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
