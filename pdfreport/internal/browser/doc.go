// Package browser writes a report as one HTML file that works offline: the verdict, findings and
// tables as text, and a matrix to zoom, search and walk.
package browser
