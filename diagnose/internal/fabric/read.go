package fabric

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"linktest/internal/base/hostlist"
)

const (
	// maxTopologyBytes is three times what ibnetdiscover prints for a subnet that uses every LID.
	maxTopologyBytes = 64 << 20
	// maxEntries bounds the names that all host lists of a file expand to.
	maxEntries = 8 * hostlist.MaxHosts
	// headBytes of a file tell its form.
	headBytes = 1 << 16
)

var (
	typography = strings.NewReplacer("\r\n", "\n", "\r", "\n",
		"“", `"`, "”", `"`, "‘", "'", "’", "'", "\u00a0", " ")
	ibNodeLine = regexp.MustCompile(`(?mi)^[ \t]*(Switch|Ca)[ \t]+\d+[ \t]+"`)
	ibListLine = regexp.MustCompile(`(?mi)^[ \t]*(SW|CA)[ \t]+\d+[ \t]+\d+[ \t]+0x`)
	yamlLine   = regexp.MustCompile(`(?mi)^[ \t\[{-]*"?topology"?[ \t]*:`)
	// What scontrol says where the topology is flat.
	noTopology = regexp.MustCompile(`^[\w: ]*No topology information available\s*$`)
)

// decode drops a byte order mark, and reads UTF-16 where one announces it.
func decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText returns a file of at most limit bytes with plain line ends, quotes and spaces.
func ReadText(r io.Reader, what string, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(decode(r), int64(limit)+1))
	if err == nil && len(data) > limit {
		err = fmt.Errorf("%s may have %d MiB at most", what, limit>>20)
	}
	return typography.Replace(string(data)), err
}

// File is a description of one or several topologies.
type File struct {
	Text string
	Maps []*Map // those that tell most about the network come first
}

// ReadFile reads topologies in any of the known forms.
func ReadFile(r io.Reader) (*File, error) {
	text, err := ReadText(r, "a topology", maxTopologyBytes)
	if err != nil {
		return nil, err
	}
	f := &File{Text: text}
	head := f.Text
	if progress := strings.LastIndex(head, "\nDR path "); progress >= 0 { // which `ibnetdiscover -s` prints first
		head = head[progress:]
	}
	head = head[:min(len(head), headBytes)]
	parse := parseConf
	switch {
	case noTopology.MatchString(head):
		f.Maps = []*Map{{}}
		return f, nil
	case ibNodeLine.MatchString(head):
		parse = parseNetdiscover
	case ibListLine.MatchString(head):
		parse = parsePortList
	case yamlLine.MatchString(head):
		if f.Maps, err = parseYAML(f.Text); err != nil {
			return nil, err
		}
		return f, nil
	}
	m, err := parse(f.Text)
	if err != nil {
		return nil, err
	}
	if len(m.Adapters) == 0 {
		return nil, errNoHosts
	}
	f.Maps = []*Map{m}
	return f, nil
}

var errNoHosts = errors.New("it places no host on a switch")

// Choose returns the first of the maps that hold the most of some hosts, and how many that is.
// Where none holds any, a flat one is preferred, since that holds every host.
func Choose(maps []*Map, hosts []string) (best *Map, held int) {
	best = maps[0]
	if i := slices.IndexFunc(maps, func(m *Map) bool { return len(m.Adapters) == 0 }); i >= 0 {
		best = maps[i]
	}
	for _, m := range maps {
		found := map[string]bool{}
		for _, a := range m.AdaptersOf(hosts) {
			found[ShortName(m.Adapters[a].Host)] = true
		}
		if len(found) > held {
			best, held = m, len(found)
		}
	}
	return best, held
}

// budget counts what the topologies of one of Slurm's files have expanded to.
type budget struct{ names, switches int }

func (b *budget) expand(list string) ([]string, error) {
	names, err := hostlist.Expand(list)
	b.names += len(names)
	if b.names > maxEntries {
		return nil, fmt.Errorf("a topology may name %d nodes and switches at most", maxEntries)
	}
	return names, err
}

func (b *budget) addSwitches(n int) error {
	b.switches += n
	if b.switches > hostlist.MaxHosts {
		return errManySwitches
	}
	return nil
}

var errManySwitches = fmt.Errorf("a topology may have %d switches or positions at most", hostlist.MaxHosts)
