// Package summary tells a person what a run was and what it measured. It passes no verdict.
package summary
