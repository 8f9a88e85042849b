package worker

import "linktest/worker/internal/rank"

// Run takes part in a run until it ends. Call it from the main goroutine, locked to
// its thread. Contact is what the launcher hands to its ranks. If the run ends while
// a fabric library holds the thread, Run cannot return, and calls abandon from another.
func Run(contact string, number int, abandon func(error)) error {
	return rank.Run(contact, number, abandon)
}
