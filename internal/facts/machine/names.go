package machine

import (
	"cmp"
	"strings"
)

const digits = "0123456789"

// CompareNames orders names as people do, with mlx5_3 before mlx5_10.
func CompareNames(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, digits), strings.TrimLeft(b, digits)
		if restA == a || restB == b {
			restA, restB = a[1:], b[1:]
		}
		headA, headB := a[:len(a)-len(restA)], b[:len(b)-len(restB)]
		if order := cmp.Or(len(headA)-len(headB), strings.Compare(headA, headB)); order != 0 {
			return order
		}
		a, b = restA, restB
	}
	return len(a) - len(b)
}

// PortNumber returns the part of a port's name after the adapter's, or nothing for an interface.
func PortNumber(name string) string {
	_, number, _ := strings.Cut(name, ":")
	return number
}
