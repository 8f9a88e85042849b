// Package verdict prints a diagnosis: for the terminal, for a ticket, for
// Prometheus and for a test dashboard.
package verdict
