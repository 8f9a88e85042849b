// Package slurm tests linktest on real Slurm clusters, which tests/lab/minicluster
// makes in network namespaces. The tests need root, and use an ordinary user for
// all that a user may do.
package slurm
