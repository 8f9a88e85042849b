// Package export writes a run in formats that other programs read. It holds one row of cells at a time.
package export
