package pages

import (
	"slices"
	"strings"
	"unicode"
)

// abbreviate cuts names down to about so many characters, such that different names stay different.
// It keeps the places at which any two names first differ, the numbers there, and as much around them as fits.
func abbreviate(names []string, limit int) []string {
	all := make([][]rune, len(names))
	longest := 0
	for i, name := range names {
		all[i] = []rune(name)
		longest = max(longest, len(all[i]))
	}
	if longest <= limit {
		return names
	}
	kept := forks(all, longest)
	for wider := widen(kept); lengthOf(wider) <= limit; wider = widen(wider) {
		kept = wider
	}
	short := make([]string, len(names))
	for i, name := range all {
		var text strings.Builder
		for place, r := range name {
			if kept[place] || len(name) <= limit {
				text.WriteRune(r)
			} else if place == 0 || kept[place-1] {
				text.WriteRune('…')
			}
		}
		short[i] = text.String()
	}
	return short
}

// forks marks the places at which two names first differ, with the digits around them. One name forks at its start.
func forks(names [][]rune, longest int) []bool {
	marked := make([]bool, longest)
	sorted := slices.SortedFunc(slices.Values(names), slices.Compare)
	for i, name := range sorted[1:] {
		before, place := sorted[i], 0
		for place < len(before) && before[place] == name[place] {
			place++
		}
		if place == len(name) {
			continue // the same name again
		}
		marked[place] = true
		for _, step := range []int{-1, 1} {
			for p := place; p >= 0 && p < len(name) && unicode.IsDigit(name[p]); p += step {
				marked[p] = true
			}
		}
	}
	marked[0] = marked[0] || !slices.Contains(marked, true)
	return marked
}

// widen also marks the neighbours of the marked places.
func widen(marked []bool) []bool {
	wider := make([]bool, len(marked))
	for i := range wider {
		wider[i] = slices.Contains(marked[max(i-1, 0):min(i+2, len(marked))], true)
	}
	return wider
}

// lengthOf counts the kept places, and an ellipsis for each gap.
func lengthOf(kept []bool) int {
	length := 0
	for place, is := range kept {
		if is || place == 0 || kept[place-1] {
			length++
		}
	}
	return length
}
