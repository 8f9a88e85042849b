package verbs

import (
	"testing"
	"time"
)

func TestRetriesEndWithinTheTimeout(t *testing.T) {
	for timeout, want := range map[time.Duration]int{
		10 * time.Millisecond: 14, // never below perftest's
		3 * time.Second:       16, // 8 attempts take 2.1 s
		8 * time.Second:       17,
		10 * time.Second:      18, // 8.6 s
		time.Hour:             18,
	} {
		if got := ackTimeout(timeout); got != want {
			t.Errorf("--timeout %v: the power is %d, want %d", timeout, got, want)
		}
	}
}
