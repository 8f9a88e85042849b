package ofi

import "testing"

func TestOPXUnit(t *testing.T) {
	for _, c := range []struct {
		provider, adapter string
		want              int
	}{
		{"opx", "hfi1_0", 0},
		{"opx", "hfi1_12", 12},
		{"opx", "ib1", 1},
		{"tcp", "ib1", -1},
		{"verbs;ofi_rxm", "hfi1_1", -1},
	} {
		if got := (way{provider: c.provider, adapter: c.adapter}).inSysfs().opxUnit(); got != c.want {
			t.Errorf("%s on %s: unit %d, want %d", c.provider, c.adapter, got, c.want)
		}
	}
}
