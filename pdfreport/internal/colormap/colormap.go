package colormap

import (
	"fmt"
	"image/color"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/palette/moreland"
)

// Default is perceptually even, and survives grey printing and colour blindness.
const Default = "viridis"

// Map gives the colour for a number from 0 to 1.
type Map func(t float64) color.RGBA

func known() map[string]Map {
	return map[string]Map{
		"rainbow": func(t float64) color.RGBA {
			return rgb(math.Abs(2*t-0.5), math.Sin(math.Pi*t), math.Cos(math.Pi*t/2))
		},
		"jet": func(t float64) color.RGBA {
			return rgb(min((t-0.35)/0.31, 1-(t-0.89)/0.22), min((t-0.125)/0.25, (0.91-t)/0.27),
				min(0.5+t/0.22, (0.65-t)/0.31))
		},
		"gray":     gray,
		"grey":     gray,
		"coolwarm": Diverging,
		"viridis": series(
			[]float64{104.2, 76, 65, 20.4, -8.5, -5.1, -0.5, 1.5, 0.5, -1.1, -0.5},
			[]float64{132.3, 116, -14.6, -1.2, -2.2, 0.2, 0.5, 0.2, -0.1, 0.1},
			[]float64{95.9, -37.4, -43.5, 5.5, 3.8, 7.4, 3.8, 1.3, 1.1, 0.4, -0.1}),
		"plasma": series(
			[]float64{167.4, 115.1, -37.7, -3.2, -2.3, 0, -0.6, 0.9, -0.3, 0.1},
			[]float64{96.1, 126.1, 30.8, -7.2, 3, 1.5, -2.4, 0.6, 0.8, -1, 0.5},
			[]float64{104.4, -66.5, -18.8, 18.1, -0.4, 0, 1.6, -0.5, -1.4, -0.2, -0.4}),
		"inferno": series(
			[]float64{150.6, 135.7, -33.7, -12.8, 5.2, 2.2, 3.6, 0.3, 0.9, 0.7},
			[]float64{96.1, 127.5, 37.2, 1.6, -4.9, -1.7, -1.5, 1, -0.2, -1, 1},
			[]float64{71.7, 27.4, 1.9, 58.7, 13.1, -0.8, -2.4, -6.1, 0.7, 0.9, 1.2}),
		"magma": series(
			[]float64{150.7, 140.6, -30.2, -15.8, 4.2, 2, 1.9, -1.4, -0.9, 0.6, 0.4},
			[]float64{94.4, 122.4, 36.8, 5.1, -4.9, -2, -0.8, 1.9, 1.3, -2.1, 0.4},
			[]float64{105.6, 62.7, -11.2, 39.1, 1.6, -6.9, 0, -1.8, 1.8, 1.5, -1.6}),
		"cividis": series(
			[]float64{124.8, 129.7, -0.6, 2.2, 1.6, -4.2, 3.4, -2.5, 0.6, -0.3, -0.8},
			[]float64{128, 97, 4.7, 1.2, 0.2, 0, 0.1, 0.1, 0, 0.1},
			[]float64{96, -13.4, -25, -4.3, -5.5, 5.1, -3, 1, 0.9, 0.2, 0.7}),
		"turbo": series(
			[]float64{128.7, 78.6, -30.9, -59.7, -12.2, 24.2, -4.4, -9.6, 5.7, -0.2, -4.3},
			[]float64{111.4, -24.8, -117.7, 17.2, 20.6, 0.9, -3, -0.9, -0.9, -0.1, 0.5},
			[]float64{90.5, -91.9, -30.5, 57.3, -36.9, 10.2, 12.2, -6.3, -4.1, -0.4, 3.5}),
	}
}

// Names lists the maps. Each is also known reversed, with the suffix _r.
func Names() []string { return slices.Sorted(maps.Keys(known())) }

// Named returns a map by its name, in any case.
func Named(name string) (Map, error) {
	base, reversed := strings.CutSuffix(strings.ReplaceAll(strings.ToLower(name), "-", "_"), "_r")
	m, ok := known()[base]
	switch {
	case !ok:
		return nil, fmt.Errorf("no colour map is named %q; there are %s, and each reversed with _r", name,
			strings.Join(Names(), ", "))
	case reversed:
		return func(t float64) color.RGBA { return m(1 - t) }, nil
	}
	return m, nil
}

func rgb(r, g, b float64) color.RGBA {
	level := func(v float64) uint8 { return uint8(math.Round(255 * min(max(v, 0), 1))) }
	return color.RGBA{level(r), level(g), level(b), 255}
}

// gray stops short of white, which is the colour of an untested cell.
func gray(t float64) color.RGBA { return rgb(0.92*t, 0.92*t, 0.92*t) }

// Diverging runs from blue through grey to red. It is Moreland's, which matplotlib calls coolwarm.
func Diverging(t float64) color.RGBA {
	m := moreland.SmoothBlueRed()
	m.SetMax(1)
	m.SetConvergePoint(0.5)
	c, _ := m.At(min(max(t, 0), 1)) // fails only outside the range
	return color.RGBAModel.Convert(c).(color.RGBA)
}

// series stands in for a map that is defined by a table. The arguments are
// Chebyshev coefficients over 2t-1, fitted by least squares to each channel's levels.
func series(r, g, b []float64) Map {
	return func(t float64) color.RGBA {
		angle := math.Acos(min(max(2*t-1, -1), 1))
		sum := func(coefficients []float64) (level float64) {
			for k, c := range coefficients {
				level += c * math.Cos(float64(k)*angle)
			}
			return level / 255
		}
		return rgb(sum(r), sum(g), sum(b))
	}
}

// Alarm returns a colour for failed cells that none of the map's is near: red if possible.
func (m Map) Alarm() color.RGBA {
	const clearlyApart = 120 // in levels, as a distance between colours
	var best color.RGBA
	bestDistance := -1.0
	for _, c := range []color.RGBA{{230, 25, 35, 255}, {255, 0, 255, 255}, {0, 0, 0, 255}, {0, 220, 255, 255}} {
		distance := math.Inf(1)
		for i := range 65 {
			o := m(float64(i) / 64)
			distance = min(distance, math.Hypot(math.Hypot(float64(c.R)-float64(o.R), float64(c.G)-float64(o.G)),
				float64(c.B)-float64(o.B)))
		}
		if distance >= clearlyApart {
			return c
		}
		if distance > bestDistance {
			best, bestDistance = c, distance
		}
	}
	return best
}
