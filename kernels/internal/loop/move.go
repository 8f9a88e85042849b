package loop

/*
#include "loop.h"
*/
import "C"

import "linktest/cgo"

// Move gives a tainted endpoint another data region, between two links.
func (l Loop) Move(data cgo.Memory) {
	base, bytes := data.Region()
	l.c.endpoint.data = C.struct_lt_region{base: (*C.char)(base), bytes: C.size_t(bytes)}
	l.c.endpoint.tainted = 0
}
