// Package pairfile reads a CSV file that has a row for each measured pair.
//
// It knows two layouts, and finds their columns by name:
//
//	from,to,size_bytes,seconds               another tool's figures; bytes_per_s may stand for seconds
//	sweep,from,to,from_host,to_host,...      what `linktest export` writes
//
// The rows may come in any order: ranks and sweeps are sorted, so that the same figures give the same run.
package pairfile
