// Package pingpongfile reads and writes the HDF5 files of mympingpong.
//
// The data set "data" is float32 [N][N][3]: for each sender and receiver the
// number of samples, their mean, and their deviation. "rankdata" is [N][2] texts
// of 64 bytes, padded with blanks: host and core. "fail" is int64 [N][N], and is
// there only if the attribute "failed" is true.
package pingpongfile
