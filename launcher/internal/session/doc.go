// Package session is a run from the user's side: it checks the outputs, has the ranks
// started and coordinated, shows progress, and ends with the summary, the report and the verdict.
package session
