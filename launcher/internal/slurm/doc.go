// Package slurm drives Slurm through its own commands: it describes an allocation,
// starts a step in it, submits and follows batch jobs, and reads and sets the state
// of nodes. The commands always match the site's release, which a linked libslurm would not.
package slurm
