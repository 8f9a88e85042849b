// Package sheet records what is drawn on a page and writes it as PDF, SVG, EPS or pixels.
//
// Lengths are points, measured from the top left corner. Every format gets the
// same marks and the same glyphs, so a page looks alike in all of them.
package sheet
