package fabric

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

const (
	// maxTableEntries is every LID on some 5,400 switches, at a byte each.
	maxTableEntries = 256 << 20
	// maxTableText is what so many entries take in dump_fts's long form.
	maxTableText = 20 << 30
	// maxStrayLines may pass, as prompts and warnings do, before the next table or entry.
	maxStrayLines = 1000
)

// Tables are the unicast forwarding tables of a subnet.
type Tables struct {
	ports  map[uint64][]uint8 // by switch GUID and LID; 0 where there is no route
	owners map[int]uint64     // the port GUID that had each LID; dump_fts -n gives none
}

var tableHead = regexp.MustCompile(`(?i)^Unicast lids .* guid 0x([[:xdigit:]]{1,16})\b`)

// ReadTables reads the output of dump_fts, with or without -n.
func ReadTables(r io.Reader) (*Tables, error) {
	t := &Tables{ports: map[uint64][]uint8{}, owners: map[int]uint64{}}
	limited := &io.LimitedReader{R: decode(r), N: maxTableText}
	lines := bufio.NewScanner(limited)
	var current uint64
	var table []uint8
	number, stray, entries := 0, 0, 0
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(lines.Bytes())
		if !bytes.HasPrefix(line, []byte("0x")) {
			if head := tableHead.FindSubmatch(line); head != nil {
				current, table, stray = guid(string(head[1])), []uint8{}, 0
				t.ports[current] = table
			} else if stray++; stray > maxStrayLines {
				return nil, fmt.Errorf("line %d: this is not the output of dump_fts", number)
			}
		} else {
			lid, port, owner, ok := parseEntry(line, t.owners)
			if !ok || table == nil {
				return nil, fmt.Errorf("line %d: %.60q is not an entry of a unicast table of dump_fts", number, line)
			}
			if more := lid + 1 - len(table); more > 0 {
				entries += more
				table = append(table, make([]uint8, more)...)
				t.ports[current] = table
			}
			table[lid], stray = port, 0
			if owner != 0 {
				t.owners[lid] = owner
			}
		}
		if entries > maxTableEntries || len(t.ports) > maxLID || limited.N == 0 {
			return nil, fmt.Errorf("line %d: routes may have %d entries and %d GiB at most", number, maxTableEntries, maxTableText>>30)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: this is not the output of dump_fts: %w", number+1, err)
	}
	if entries == 0 {
		return nil, errors.New("it holds no forwarding table; expected the output of dump_fts")
	}
	return t, nil
}

// parseEntry reads "0x0001 019 : (Channel Adapter portguid 0x0000000000100001: 'n01 mlx5_0')".
// The owner is 0 if the line gives none or it is known already.
func parseEntry(line []byte, known map[int]uint64) (lid int, port uint8, owner uint64, ok bool) {
	first, rest := cutField(line[2:])
	second, rest := cutField(rest)
	l, err1 := strconv.ParseUint(string(first), 16, 16)
	p, err2 := strconv.ParseUint(string(second), 10, 8)
	if _, after, found := bytes.Cut(rest, []byte("portguid 0x")); found && known[int(l)] == 0 {
		digits, _, _ := bytes.Cut(after, []byte(":"))
		owner = guid(string(digits))
	}
	return int(l), uint8(p), owner, err1 == nil && err2 == nil && l <= maxLID
}

func cutField(text []byte) (field, rest []byte) {
	if i := bytes.IndexAny(text, " \t"); i >= 0 {
		return text[:i], bytes.TrimSpace(text[i:])
	}
	return text, nil
}
