// Package browser writes a report as one HTML file that works offline: a matrix
// to zoom, search and hover over, and below it the A4 pages.
package browser
