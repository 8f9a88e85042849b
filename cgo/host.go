package cgo

import (
	"linktest/cgo/internal/nvml"
	"linktest/cgo/internal/verbs"
	"linktest/internal/facts/machine"
)

// ThisHost returns the host that the process runs on, with what only its drivers' libraries can tell.
func ThisHost() machine.Root {
	root := machine.This()
	root.GPU, root.DataDirect = nvml.Read, verbs.DataDirect
	return root
}
