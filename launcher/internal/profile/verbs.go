package profile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

func gidIndex(field **int) value {
	return parsed(field, numberKind, func(s string) (*int, error) {
		index := new(int)
		return index, whole(index, 0, math.MaxUint8).set(s)
	})
}

func verbsMTU(field *int) value {
	return parsed(field, numberKind, func(s string) (int, error) {
		bytes, err := strconv.Atoi(strings.TrimSpace(s))
		if err != nil || !slices.Contains([]int{256, 512, 1024, 2048, 4096}, bytes) {
			return 0, fmt.Errorf("%q is not an MTU of RDMA, which is 256, 512, 1024, 2048 or 4096; "+
				"Ethernet's 1500 carries 1024, and its 9000 carries 4096", s)
		}
		return bytes, nil
	})
}
