package fabric

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"linktest/internal/base/hostlist"
)

// maxContinued bounds a line that is continued with backslashes.
const maxContinued = 1 << 16

// declaration is a switch, block, ring or torus as Slurm's files state it.
type declaration struct {
	Switch, Block, Ring string
	Nodes               string
	Children            string

	torus, dims string // only scontrol prints a torus like this
}

// setting matches the next KEY=VALUE of a line.
var setting = regexp.MustCompile(`^\s*(\w+)\s*=[ \t]*("[^"]*"|'[^']*'|(?:,\s+|\S)*)`)

// parseConf reads topology.conf, and the output of `scontrol show topology`.
func parseConf(text string) (*Map, error) {
	var switches, rings []declaration
	var toruses []torus
	number, pending := 0, ""
	for line := range strings.Lines(text + "\n\n") {
		number++
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if start, continued := strings.CutSuffix(line, `\`); continued && len(pending) < maxContinued {
			pending += start
			continue
		}
		d, err := parseDeclaration(pending + line)
		pending = ""
		switch {
		case err != nil:
		case d.Switch+d.Block != "":
			switches = append(switches, d)
		case d.Ring != "":
			rings = append(rings, d)
		case d.torus != "" && d.dims+d.Nodes != "": // its other lines list the shapes of jobs
			t := torus{Name: d.torus, Nodes: d.Nodes, sorted: true}
			t.Dims, err = parseDims(d.dims)
			toruses = append(toruses, t)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if len(switches)+len(rings)+len(toruses) > hostlist.MaxHosts {
			return nil, errManySwitches
		}
	}
	switch len(switches) + len(rings) + len(toruses) {
	case len(switches):
		return buildTree(switches, new(budget))
	case len(rings):
		return buildRings(rings, new(budget))
	case len(toruses):
		return buildToruses(toruses, new(budget))
	}
	return nil, errors.New("it mixes switches, rings and toruses; a topology is of one kind")
}

func parseDeclaration(line string) (d declaration, err error) {
	aggregate := false
	for line != "" {
		m := setting.FindStringSubmatch(line)
		if m == nil {
			return d, fmt.Errorf("%.40q is not KEY=VALUE; expected topology.conf, topology.yaml, "+
				"or the output of `scontrol show topology` or ibnetdiscover", strings.TrimSpace(line))
		}
		line = line[len(m[0]):]
		value := strings.TrimSuffix(strings.Trim(m[2], `"'`), "(null)")
		switch strings.ToLower(m[1]) {
		case "switchname":
			d.Switch = value
		case "blockname":
			d.Block = value
		case "ringname":
			d.Ring = value
		case "torusname":
			d.torus = value
		case "dims":
			d.dims = value
		case "nodes":
			d.Nodes = value
		case "switches":
			d.Children = value
		case "aggregatedblock":
			aggregate = true
		case "level", "linkspeed", "blockindex", "blocksize", "blocksizes", "ringsize", "placementdims", "anchors":
		default:
			return d, fmt.Errorf("unknown key %.40q; expected SwitchName, BlockName, RingName, Nodes or Switches", m[1])
		}
	}
	if d.Switch+d.Block+d.Ring+d.torus == "" && d.Nodes+d.Children != "" && !aggregate {
		return d, errors.New("SwitchName, BlockName or RingName is missing")
	}
	return d, nil
}
