// Package container reads and writes SION containers: files that hold one byte
// stream for each task of a parallel program. It knows nothing of what the streams mean.
package container
