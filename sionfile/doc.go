// Package sionfile keeps a run in a SION container, with one stream for each rank.
//
// [Open] reads the files of linktest and of LinkTest 1.2. [Create] writes one
// while the test runs, so that it can be read at any time, and after any end.
package sionfile
