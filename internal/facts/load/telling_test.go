package load

import "testing"

// The host carries 21 with every partner. With the one that happens to be best, a rail alone was disturbed.
func TestDisturbedRailAloneHidesNoShortfall(t *testing.T) {
	got := telling([]Exchange{{1, true, 44, 21}, {2, true, 28, 21.5}, {3, true, 45, 21}, {1, false, 90, 40}})
	if got.Together != 21.5 || got.Alone != 45 {
		t.Errorf("got %+v", got)
	}
}
