// Package focus chooses the partners against which a suspect host is tested.
package focus

import "slices"

// eachSide is how many partners a suspect gets on its own leaf, and beyond. Of three, one may be faulty
// itself and leave two that vouch for each other.
const eachSide = 3

// Partners returns those of a suspect: some candidates on its own leaf, which show whether it is sound, and some on
// other leaves, which show its way across the fabric. Where one side has no host, the other gives one more.
// Leaves numbers each host's leaf. Suspects on one leaf get the same partners.
func Partners(suspect string, candidates []string, leaves map[string]int) []string {
	var near, far []string
	taken := map[int]int{}   // by leaf
	turn := map[string]int{} // among the candidates of its leaf
	for _, host := range candidates {
		leaf := leaves[host]
		turn[host] = taken[leaf]
		taken[leaf]++
		if leaf == leaves[suspect] {
			near = append(near, host)
		} else {
			far = append(far, host)
		}
	}
	// One bad uplink elsewhere must not spoil all the far partners.
	slices.SortStableFunc(far, func(a, b string) int { return turn[a] - turn[b] })
	share := func(side, other []string) []string {
		if len(other) == 0 {
			return side[:min(len(side), eachSide+1)]
		}
		return side[:min(len(side), eachSide)]
	}
	return slices.Concat(share(near, far), share(far, near))
}

// AllPartners returns the partners of all the suspects, in the order of the candidates.
func AllPartners(suspects, candidates []string, leaves map[string]int) []string {
	chosen := map[string]bool{}
	for _, suspect := range suspects {
		for _, host := range Partners(suspect, candidates, leaves) {
			chosen[host] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(host string) bool { return !chosen[host] })
}
