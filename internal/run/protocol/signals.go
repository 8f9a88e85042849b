package protocol

import (
	"os"
	"os/signal"
	"syscall"
)

// StopSignals end a run cleanly, whichever of its processes receives them.
func StopSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}
