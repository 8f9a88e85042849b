package slurm

import "context"

// IsJobID reports whether a word has the form of a job's id.
func IsJobID(word string) bool { return jobID.MatchString(word) }

// Whereabouts returns the id by which a job knows itself, which differs for a task of an array, and its folder or "".
func Whereabouts(ctx context.Context, id string) (own, folder string) {
	rows, err := jobRows(ctx, id, "JobID", "WorkDir")
	if err != nil {
		return id, ""
	}
	return rows[0][0], rows[0][1]
}
