// Package hdf5 is the little of libhdf5 that flat files of arrays need. The library
// is loaded at first use, so the program builds and runs without it.
package hdf5
