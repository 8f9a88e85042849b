package profile

import (
	"fmt"
	"strconv"
	"strings"

	"linktest/internal/run/control"
)

const (
	lowestPort = 1024 // that needs no privilege
	// fewestPorts are the launcher's, and one rank's for control and for data.
	fewestPorts = 3
)

// ports reads LOW-HIGH, or LOW:HIGH as iptables writes it.
func ports(field *control.Ports) value {
	return parsed(field, "LOW-HIGH", func(s string) (control.Ports, error) {
		first, last, _ := strings.Cut(strings.NewReplacer(":", "-", "–", "-").Replace(s), "-")
		low, lowErr := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
		high, highErr := strconv.ParseUint(strings.TrimSpace(last), 10, 16)
		switch {
		case lowErr != nil || highErr != nil || low > high:
			return control.Ports{}, fmt.Errorf("%q is not a range of ports such as 50000-50999", s)
		case low < lowestPort:
			return control.Ports{}, fmt.Errorf("ports below %d are for root alone", lowestPort)
		case high-low+1 < fewestPorts:
			return control.Ports{}, fmt.Errorf("a run needs at least %d ports", fewestPorts)
		}
		return control.Ports{Low: uint16(low), High: uint16(high)}, nil
	})
}
