package results

// Declared is what the site said about its cluster. A run stores it, so that a later check gives the run's verdict.
type Declared struct {
	Classes []NodeClass

	// Oversubscription is how many times slower a flow may get when all hosts send across the fabric at
	// once; 0 if not declared.
	Oversubscription float64
}

// NodeClass is a set of like nodes.
type NodeClass struct {
	Name      string
	Hosts     []string // by host name or Slurm node name
	Bandwidth float64  // bytes per second that two of them reach one way with large messages
}
