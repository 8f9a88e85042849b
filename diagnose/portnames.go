package diagnose

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"unicode"

	"linktest/diagnose/internal/fabric"
)

// The limits are those of a map in the result file. A fabric of 60,000 cables is within them.
const (
	maxPortNames     = 1 << 17
	maxPortNameBytes = 16 << 20
)

// PortNames says which switch and port each address of a routed fabric belongs to.
type PortNames struct{ byAddress map[string]string }

// ReadPortNames reads lines of ADDRESS SWITCH:PORT, in which # begins a comment. An address may have its
// mask or come last, and a title or header may come first.
// Commas, semicolons or tabs may separate address, switch and port.
func ReadPortNames(r io.Reader) (*PortNames, error) {
	text, err := fabric.ReadText(r, "a list of port names", maxPortNameBytes)
	if err != nil {
		return nil, err
	}
	names := map[string]string{}
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		fields := strings.FieldsFunc(line, separates)
		if len(fields) == 0 {
			continue
		}
		if last := len(fields) - 1; addressIn(fields[last]).IsValid() {
			fields = append([]string{fields[last]}, fields[:last]...)
		}
		if len(names) == 0 && isHeading(fields) {
			continue
		}
		address, name, err := parsePortName(fields)
		if earlier, known := names[address]; known && earlier != name {
			err = fmt.Errorf("%s is both %s and %s", address, earlier, name)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		names[address] = name
		if len(names) > maxPortNames {
			return nil, fmt.Errorf("it may name %d ports at most", maxPortNames)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("it names no port; write lines such as 10.81.1.5 leaf1:swp49")
	}
	return &PortNames{names}, nil
}

func separates(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"|`, r) }

// isHeading tells a title from a mistyped address, which must not be skipped in silence.
func isHeading(fields []string) bool {
	return !strings.ContainsAny(strings.TrimSuffix(fields[0], ":"), ".:")
}

func addressIn(field string) netip.Addr {
	bare, _, _ := strings.Cut(field, "/")
	address, _ := netip.ParseAddr(bare)
	return address
}

func parsePortName(fields []string) (address, name string, err error) {
	ip := addressIn(fields[0])
	if !ip.IsValid() {
		return "", "", fmt.Errorf("%.60q is not an IP address", fields[0])
	}
	name = strings.Join(fields[1:], " ")
	if len(fields) == 3 && !strings.Contains(fields[1], ":") {
		name = fields[1] + ":" + fields[2]
	}
	switchName, port, _ := strings.Cut(name, ":")
	port = strings.TrimSpace(port)
	if switchName == "" || port == "" || strings.Contains(switchName+port, " ") {
		return "", "", fmt.Errorf("%.60q is not SWITCH:PORT, such as leaf1:swp49", name)
	}
	return ip.Unmap().WithZone("").String(), switchName + ":" + port, nil
}
