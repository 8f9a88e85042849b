package chart

import (
	"slices"
	"strconv"

	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
)

// Histogram draws a tally, which is not empty, over the times from low to high,
// in bins of equal width on its axis. It returns their number, which is lower
// than asked for if the tally could not tell so many apart.
func Histogram(p *sheet.Page, b sheet.Box, tally *survey.Tally, low, high float64, bins int, colors Colors) int {
	// An axis narrower than this would need more digits than its labels have.
	if least := 0.01 * low; high-low < least {
		low, high = (low+high-least)/2, (low+high+least)/2
	}
	span := Span(low, high)
	bins = min(bins, int((1-low/high)/(2*survey.Resolution)))
	counts := make([]int64, bins)
	for seconds, count := range tally.All() {
		counts[min(int(span.At(seconds)*float64(bins)), bins-1)] += count
	}
	y := Axis{Title: "cells", Label: func(v float64) string { return strconv.FormatFloat(v, 'f', 0, 64) }}
	if tallest := float64(slices.Max(counts)); tallest > 12 {
		// Starting below 1 gives a single connection a bar, however many the others hold.
		y.Scale = Scale{0.4, 1.3 * tallest, true}
		y.Marks = Scale{1, y.High, true}.Ticks(min(int(b.H/11), 7))
	} else {
		y.Scale = FromZero(tallest)
		y.Marks = y.Multiples(float64(1 + int(tallest)/5))
	}
	plot := Plot{b, Axis{Scale: Scale{span.Value(-0.01), span.Value(1.01), span.Log}, Label: colors.Label}, y}
	plot.Axes(p)
	// All outlines come first, so that they show only around the outside of crowded bars.
	for _, outline := range []bool{true, false} {
		for i, count := range counts {
			if count == 0 {
				continue
			}
			at := func(share float64) float64 { return span.Value((float64(i) + share) / float64(bins)) }
			left, right := plot.At(at(0), float64(count)), plot.At(at(1), 0)
			width := right.X - left.X
			if width > 4 {
				width -= max(1, width/12)
			} else {
				width = max(width+0.3, 1.8)
			}
			bar := sheet.Box{X: (left.X + right.X - width) / 2, Y: left.Y, W: width, H: b.Bottom() - left.Y}
			if outline {
				p.Fill(Muted, bar.Grow(0.45))
			} else {
				p.Fill(colors.Of(min(max(at(0.5), low), high)), bar)
			}
		}
	}
	return bins
}
