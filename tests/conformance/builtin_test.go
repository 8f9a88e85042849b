package conformance

import "testing"

func TestTCP(t *testing.T) { Target{Mode: "tcp"}.Run(t) }

func TestSHM(t *testing.T) { Target{Mode: "shm"}.Run(t) }
