package protocol

import "linktest/kernels"

// GPU has a rank time copies to its GPU of a lane. The reply is a results.GPUTest.
type GPU struct {
	Lane int
	// Control, if it is set, also has the rank open the lane from host memory, for meetings with this test.
	Control *kernels.Test
}

// Sides says which ranks of a pair are meant.
type Sides struct {
	_                struct{} `cbor:",toarray"`
	Leader, Follower bool
}
