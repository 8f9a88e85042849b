package protocol

import (
	"os"
	"syscall"
)

// StopSignals end a run cleanly, whichever of its processes receives them.
func StopSignals() []os.Signal {
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1}
}
