// Package submit turns a profile into a batch job, chooses its nodes, and waits for its result.
package submit
