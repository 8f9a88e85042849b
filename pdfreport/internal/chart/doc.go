// Package chart draws the figures that pages are made of: matrices, histograms, plots and tables.
package chart
