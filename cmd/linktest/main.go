// Command linktest measures every link of a cluster and names the bad one.
package main

import (
	"os"
	"runtime"

	"linktest/launcher"
)

// A worker measures on the main thread, the only one from which every MPI library may be called.
func init() { runtime.LockOSThread() }

func main() { os.Exit(launcher.Main(os.Args)) }
