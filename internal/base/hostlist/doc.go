// Package hostlist expands and folds Slurm's host lists, such as "n[01-04,09],login",
// as `scontrol show hostnames` and `scontrol show hostlist` do.
//
// Where scontrol makes a guess at a malformed list ("a[1", "a[1-]", "a[1, 2]"),
// Expand refuses it. Text after the last bracket ("n[1-2]-ib") is read, as Slurm's
// newer releases do, but never written, since the older ones refuse it.
package hostlist
