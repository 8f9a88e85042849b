// Package history compares many results with each other. It says what changed over them and
// since when, and takes from a folder of them the norm that serves a run as its baseline.
package history
