// Package results is the plain record of a run and the statistics over it.
//
// A [Run] holds everything whose size grows with the number of ranks or steps.
// The cells, of which there are up to N², stay in their file and are read row
// by row. Times are seconds, sizes bytes, and ranks count from 0.
package results
