// Package profile holds the settings of a run. Each is declared once, in
// settings.go; its flag, profile key, help, and lines in `linktest init --full` and in
// the reference page all come from there.
package profile
