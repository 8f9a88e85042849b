package ofi

import (
	"strconv"
	"strings"
)

// inSysfs gives the way's adapter the kernel's name. Before libfabric 2.6, opx calls hfi1_1 "ib1".
func (w way) inSysfs() way {
	if unit, renamed := strings.CutPrefix(w.adapter, "ib"); renamed && w.is("opx") {
		w.adapter = "hfi1_" + unit
	}
	return w
}

// opxUnit returns the number of the way's adapter, as in hfi1_1, or -1 for a provider other than opx.
// That provider lists each adapter, but whichever is asked for it opens the one that a variable names.
func (w way) opxUnit() int {
	unit, err := strconv.Atoi(strings.TrimPrefix(w.adapter, "hfi1_"))
	if !w.is("opx") || err != nil {
		return -1
	}
	return unit
}
