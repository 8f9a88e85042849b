package diagnose

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"linktest/diagnose/internal/fabric"
	"linktest/internal/base/sheet"
)

// The limits are those of a map in the result file. A fabric of 60,000 cables is within them.
const (
	maxPortNames     = 1 << 17
	maxPortNameBytes = 16 << 20
)

// PortNames says which switch and port each address of a routed fabric belongs to.
type PortNames struct{ byAddress map[string]string }

// ReadPortNames reads lines of ADDRESS SWITCH:PORT, in which # begins a comment and the address may have its mask
// or come last. It also reads a cabling list, whose header names columns for the address, the switch and the port
// of one or both ends of a cable. Other columns are passed over.
func ReadPortNames(r io.Reader) (*PortNames, error) {
	text, err := fabric.ReadText(r, "a list of port names", maxPortNameBytes)
	if err != nil {
		return nil, err
	}
	names := &PortNames{map[string]string{}}
	if list := sheet.Find(text, isCablingHeader); list != nil && hasSeparator(text, list.Separator) {
		err = names.addSheet(list)
	} else {
		err = names.addLines(text)
	}
	if err != nil {
		return nil, err
	}
	if len(names.byAddress) == 0 {
		return nil, errors.New("it names no port; write lines such as 10.81.1.5 leaf1:swp49")
	}
	return names, nil
}

// add takes the name as SWITCH:PORT.
func (n *PortNames) add(address, name string) error {
	ip := addressIn(address)
	if !ip.IsValid() {
		return fmt.Errorf("%.60q is not an IP address", address)
	}
	switchName, port, _ := strings.Cut(name, ":")
	port = strings.TrimSpace(port)
	if switchName == "" || port == "" || strings.ContainsFunc(switchName+port, unicode.IsSpace) {
		return fmt.Errorf("%.60q is not SWITCH:PORT, such as leaf1:swp49", name)
	}
	address, name = ip.Unmap().WithZone("").String(), switchName+":"+port
	if earlier, known := n.byAddress[address]; known && earlier != name {
		return fmt.Errorf("%s is both %s and %s", address, earlier, name)
	}
	n.byAddress[address] = name
	if len(n.byAddress) > maxPortNames {
		return fmt.Errorf("it may name %d ports at most", maxPortNames)
	}
	return nil
}

func addressIn(field string) netip.Addr {
	bare, _, _ := strings.Cut(field, "/")
	address, _ := netip.ParseAddr(bare)
	return address
}

func (n *PortNames) addLines(text string) error {
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.FieldsFunc(line, separates)
		if len(fields) == 0 {
			continue
		}
		if last := len(fields) - 1; addressIn(fields[last]).IsValid() {
			fields = append([]string{fields[last]}, fields[:last]...)
		}
		if len(n.byAddress) == 0 && isHeading(fields) {
			continue
		}
		name := strings.Join(fields[1:], " ")
		if len(fields) == 3 && !strings.Contains(fields[1], ":") {
			name = fields[1] + ":" + fields[2]
		}
		err := n.add(fields[0], name)
		if err != nil && strings.Contains(name, " ") {
			err = fmt.Errorf("%w; %s", err, headerAdvice)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

const headerAdvice = "a list with more columns needs a header such as address,switch,port,notes"

func separates(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"|`, r) }

// isHeading tells a title from a mistyped address, which must not be skipped in silence.
func isHeading(fields []string) bool {
	return !strings.ContainsAny(strings.TrimSuffix(fields[0], ":"), ".:")
}

// cableEnd is the columns of a cabling list that describe one end of a cable.
type cableEnd struct {
	addresses, switches, ports []string
	hasSwitch                  bool // in a column of its own, or in one such as "Switch port"
}

// cableEnds sorts columns by what their names say besides their role: "Peer IP" goes with "Peer port".
func cableEnds(header []string) []cableEnd {
	ends := map[string]cableEnd{}
	for _, column := range header {
		words := strings.Split(column, "_")
		take := func(synonyms ...string) bool {
			before := len(words)
			words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(synonyms, word) })
			return len(words) < before
		}
		take("name", "number", "no")
		isAddress := take("address", "addr", "ip", "ipv4", "ipv6")
		isPort := take("port", "interface")
		isSwitch := take("switch", "router", "device", "hostname")
		side := strings.Join(words, "_")
		end := ends[side]
		end.hasSwitch = end.hasSwitch || isSwitch && !isAddress
		switch {
		case isAddress:
			end.addresses = append(end.addresses, column)
		case isPort:
			end.ports = append(end.ports, column)
		case isSwitch:
			end.switches = append(end.switches, column)
		}
		ends[side] = end
	}
	var whole []cableEnd
	for _, side := range slices.Sorted(maps.Keys(ends)) {
		if end := ends[side]; end.addresses != nil && end.hasSwitch && end.ports != nil {
			whole = append(whole, end)
		}
	}
	return whole
}

// Spaces part words as well as columns, so they make no cabling list.
func isCablingHeader(header []string, separator rune) bool {
	return separator != ' ' && cableEnds(header) != nil
}

// hasSeparator tells a sheet from plain lines below a comment such as "# address, switch, port".
func hasSeparator(text string, separator rune) bool {
	for line := range strings.Lines(text) {
		if line, _, _ = strings.Cut(line, "#"); strings.ContainsRune(line, separator) {
			return true
		}
	}
	return false
}

func (n *PortNames) addSheet(list *sheet.Sheet) error {
	ends := cableEnds(list.Header)
	for _, end := range ends {
		isRepeated := len(slices.Compact(slices.Sorted(slices.Values(end.addresses)))) < len(end.addresses)
		if isRepeated || len(end.switches) > 1 || len(end.ports) > 1 {
			return fmt.Errorf(`line %d: the columns %q may be of either end of a cable; `+
				`call those of the far end "peer address", "peer switch" and "peer port"`,
				list.HeaderLine, slices.Concat(end.addresses, end.switches, end.ports))
		}
	}
	for list.Next() {
		for _, end := range ends {
			if err := n.addEnd(list, end); err != nil {
				list.Failf("%v", err)
			}
		}
	}
	return list.Err
}

// addEnd takes one end from the present row. A port need not have an address.
func (n *PortNames) addEnd(list *sheet.Sheet, end cableEnd) error {
	var parts []string
	for _, column := range slices.Concat(end.switches, end.ports) {
		if text, _, _ := strings.Cut(list.Text(column), " #"); text != "" {
			parts = append(parts, strings.TrimSpace(text))
		}
	}
	for _, column := range end.addresses {
		address := list.Text(column)
		if slices.Contains([]string{"", "-", "n/a"}, strings.ToLower(address)) {
			continue
		}
		if err := n.add(address, strings.Join(parts, ":")); err != nil {
			return err
		}
	}
	return nil
}
