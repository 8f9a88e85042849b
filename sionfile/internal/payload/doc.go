// Package payload encodes and decodes what linktest keeps in the streams of a SION container.
//
// Numbers are little-endian. format.go has the layout of frames and records, columns.go that of cells, and
// tails.go that of histograms. Cell (a, b) lies in the stream of rank a, sorted by partner and then pass; an untested
// one is not stored. In an unclosed file a stream ends where no label stands.
//
// All other records are the journal, in rank 0's stream. Their bodies are CBOR: a map, or a table as in table.go. Keys and
// enumerated values are those of package results, a missing key is zero, and a column of an enumeration is a byte string.
//
//	1   map: the run, first    7   host samples                14  counters that rose
//	2   ranks                  8   ranks' states; last counts  15  all-reduce times
//	3   a sweep's devices      9   map: a checkpoint's end     16  tests of GPUs
//	4   steps                  10  cells                       20  each different Hardware
//	5   retests                11  traced paths                21  hosts
//	6   all-to-all times       12  probes of failed flows
//	                           13  tails of the frame's cells
package payload
