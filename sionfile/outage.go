package sionfile

import (
	"linktest/results"
	"linktest/sionfile/internal/payload"
)

// Outage is [Writer.State] for a rank that was lost or has come back.
func (w *Writer) Outage(rank int, s results.State, reason string, o results.Outage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasRank(rank) {
		w.states = append(w.states, payload.StateChange{Rank: rank, State: s, Reason: reason, Outage: o})
	}
}
