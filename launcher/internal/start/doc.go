// Package start gets a run's ranks going, as local processes, through mpirun or
// through srun, and waits until they have joined. Where the user has started them,
// it only lets them find each other.
package start
