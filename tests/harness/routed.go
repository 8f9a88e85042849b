package harness

import "path/filepath"

// Routed gives tests/lab/routed-fabric a command such as "up", "4", "3", "50mbit", and returns its output.
func (c *Cluster) Routed(args ...string) string {
	c.t.Helper()
	cmd := Command(c.t, c.Dir, append([]string{filepath.Join(Root(), "tests", "lab", "routed-fabric")}, args...)...)
	cmd.Env = append(cmd.Env, "MINICLUSTER_DIR="+c.state)
	return Start(c.t, cmd)().Want(c.t, 0).Stdout
}
