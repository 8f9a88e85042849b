package protocol

import "linktest/internal/facts/machine"

type (
	// Watch says what to read of a host.
	Watch = machine.Watch
	// Reading holds a host's counters since it started.
	Reading = machine.Reading
	// CPUTimes are seconds since the host started.
	CPUTimes = machine.CPUTimes
)
