package fabric

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"linktest/internal/hostlist"
)

const (
	// maxTopologyBytes is three times what ibnetdiscover prints for a subnet that uses every LID.
	maxTopologyBytes = 64 << 20
	// maxYAMLBytes is lower because the YAML library takes about a hundred times the text in memory.
	maxYAMLBytes = 4 << 20
	// maxEntries bounds the names that all host lists of a file expand to.
	maxEntries = 8 * hostlist.MaxHosts
	// maxLevels is twice the depth of the deepest fat trees.
	maxLevels = 8
)

// Map is a network: its switches, and where the hosts are plugged in.
type Map struct {
	Switches []Switch
	Adapters []Adapter
	Cabled   bool // ports, GUIDs and LIDs are known
	Direct   bool // the switches are peers that Links join, as in a ring or a torus, and form no tree
}

// Switch is one switch chip, or one of Slurm's switches or blocks.
type Switch struct {
	Name   string
	GUID   uint64
	Links  []Link // to other switches; each is listed from both ends
	height int    // in Slurm's tree: 1 for a leaf
}

// Link is a cable as one of its ends sees it.
type Link struct {
	Port     int
	Peer     int // index into Map.Switches
	PeerPort int
	Speed    string  // such as "4xNDR"
	Rate     float64 // data bytes per second one way; 0 if unknown
}

// Adapter is a host's port. Slurm's topology gives only Host and Switch.
type Adapter struct {
	Host       string
	Device     string // such as "mlx5_0" or "HCA-1"
	Port       int
	GUID       uint64 // of the port
	LID        int
	Switch     int // index into Map.Switches
	SwitchPort int
	Speed      string  // of its cable, such as "4xNDR"
	Rate       float64 // data bytes per second one way; 0 if unknown
}

var (
	typography = strings.NewReplacer("\r\n", "\n", "\r", "\n", "“", `"`, "”", `"`, "‘", "'", "’", "'", "\u00a0", " ")
	ibNodeLine = regexp.MustCompile(`(?mi)^[ \t]*(Switch|Ca)[ \t]+\d+[ \t]+"`)
	yamlLine   = regexp.MustCompile(`(?mi)^[ \t-]*\{?"?topology"?[ \t]*:`)
)

// decode drops a byte order mark, and reads UTF-16 where one announces it.
func decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read reads a topology in any of the known forms.
func Read(r io.Reader) (*Map, error) {
	data, err := io.ReadAll(io.LimitReader(decode(r), maxTopologyBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxTopologyBytes {
		return nil, fmt.Errorf("a topology may have %d MiB at most", maxTopologyBytes>>20)
	}
	text := typography.Replace(string(data))
	parse := parseConf
	switch head := text[:min(len(text), 1<<16)]; {
	case ibNodeLine.MatchString(head):
		parse = parseNetdiscover
	case yamlLine.MatchString(head):
		parse = parseYAML
	}
	m, err := parse(text)
	if err == nil && len(m.Adapters) == 0 {
		return nil, errors.New("it places no host on a switch")
	}
	return m, err
}
