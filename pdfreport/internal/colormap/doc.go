// Package colormap computes the colour maps that matplotlib's users know by name.
package colormap
