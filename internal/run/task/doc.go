// Package task tells a process that srun or mpirun started which rank it is.
package task
