// Package survey reads the cells of a sweep once and keeps what a report draws.
//
// What it keeps grows with the number of ranks at most, never with the cells.
package survey
