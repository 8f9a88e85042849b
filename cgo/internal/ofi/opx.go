package ofi

import (
	"strconv"
	"strings"
)

// opxUnit returns the number of the way's adapter, as in hfi1_1, or -1 for a provider other than opx.
// That provider lists each adapter, but whichever is asked for it opens the one that a variable names.
func (w way) opxUnit() int {
	unit, err := strconv.Atoi(strings.TrimPrefix(w.adapter, "hfi1_"))
	if !w.is("opx") || err != nil {
		return -1
	}
	return unit
}
