package results

import "time"

// Sitting is an earlier part of a run that was resumed.
type Sitting struct {
	File    string
	Job     string // Slurm's id, if it had one
	Ended   time.Time
	Stopped string    // why, when known
	Resumed time.Time // when the next sitting began
}
