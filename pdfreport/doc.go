// Package pdfreport draws the report of a run: A4 pages as PDF, PNG, SVG, EPS,
// JPEG or TIFF, or one interactive HTML page. docs/report.md explains the pages.
//
// It reads each sweep row by row, so its memory does not grow with the number of cells.
package pdfreport
