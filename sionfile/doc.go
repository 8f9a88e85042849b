// Package sionfile keeps a run in a SION container, with one stream for each rank.
//
// [Open] reads the files of linktest and of LinkTest 1.2. [Create] writes one
// while the test runs, so that it can be read at any time, and after any end.
// [Read] and [Write] do the same for a whole run that is not in a file.
package sionfile
