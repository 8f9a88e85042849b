// Package views words a verdict: for the terminal, for a ticket, for Prometheus
// and for a test dashboard. It shows what diagnose decided, and decides nothing.
package views
