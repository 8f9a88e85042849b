package results

// Inputs are what the verdict of a run drew on besides its measurements, its limits and what was declared.
// With them a later check gives the run's verdict.
//
// A packed topology is a zstd frame of its text, and a packed baseline is a result file. Packed routes are a zstd frame
// with a CBOR map of Switches (GUIDs), LIDs and Owners (each LID's port GUID), then a byte with the port for each switch and LID.
type Inputs struct {
	Topology Input // replaces [Run.Topology]
	Routes   Input
	Baseline Input
	Adaptive bool // routing was said to be adaptive

	// BaselineSHA256 identifies the file of a baseline that was too large to pack.
	BaselineSHA256 []byte
}

// Input is a file that a run was given. It is zero if there was none.
type Input struct {
	Path   string
	Packed []byte // what the run needed of it; nil if that was too large
}
