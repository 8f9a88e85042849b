package hostlist

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	// MaxHosts is the longest expansion: some twenty times the nodes of the largest clusters.
	MaxHosts = 1 << 18
	// maxName is DNS's limit for a name.
	maxName = 255
)

// span is a run of numbers, each padded with zeros to width digits.
type span struct {
	low, high uint64
	width     int
}

// pattern is one entry of a list: text[0], a number of brackets[0], text[1] and so on.
type pattern struct {
	text     []string
	brackets [][]span
}

// Expand returns the names in a list, in its order and with its repeats. Entries are
// separated by commas or white space. A list of more than MaxHosts names is refused
// before any is made.
func Expand(list string) ([]string, error) {
	var patterns []pattern
	total := 0
	for rest := list; ; {
		rest = strings.TrimLeftFunc(rest, isSeparator)
		if rest == "" {
			break
		}
		p, count, after, err := parsePattern(rest)
		total += count
		if err == nil && total > MaxHosts {
			err = errTooMany
		}
		if err != nil {
			return nil, fmt.Errorf("host list %.80q: %w", list, err)
		}
		patterns, rest = append(patterns, p), after
	}
	names := make([]string, 0, total)
	for _, p := range patterns {
		names = p.appendNames(names)
	}
	return names, nil
}

var (
	errTooMany = fmt.Errorf("more than the limit of %d hosts", MaxHosts)
	errTooLong = fmt.Errorf("a name is longer than the limit of %d bytes", maxName)
)

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// parsePattern reads the first entry of s, and says how many names it stands for.
func parsePattern(s string) (p pattern, count int, rest string, err error) {
	count, length := 1, 0
	for {
		end := strings.IndexFunc(s, func(r rune) bool { return r == '[' || r == ']' || isSeparator(r) })
		if end < 0 {
			end = len(s)
		}
		p.text, s = append(p.text, s[:end]), s[end:]
		length += end
		if length > maxName {
			return p, 0, "", errTooLong
		}
		if strings.HasPrefix(s, "]") {
			return p, 0, "", errors.New("a ] has no [")
		}
		if !strings.HasPrefix(s, "[") {
			return p, count, s, nil
		}
		inside, after, closed := strings.Cut(s[1:], "]")
		if !closed {
			return p, 0, "", errors.New("a [ has no ]")
		}
		spans, numbers, digits, err := parseBracket(inside)
		if err != nil {
			return p, 0, "", err
		}
		if numbers > MaxHosts/count {
			return p, 0, "", errTooMany
		}
		p.brackets, s = append(p.brackets, spans), after
		count, length = count*numbers, length+digits
	}
}

// parseBracket reads "1-3,07". It also returns how many numbers that is, and the digits of the longest.
func parseBracket(s string) (spans []span, numbers, digits int, err error) {
	for part := range strings.SplitSeq(s, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 63)
		high, highErr := strconv.ParseUint(last, 10, 63)
		if lowErr != nil || highErr != nil || high < low {
			return nil, 0, 0, fmt.Errorf("%.40q is neither a number nor a rising range", part)
		}
		if high-low >= uint64(MaxHosts-numbers) {
			return nil, 0, 0, errTooMany
		}
		numbers += int(high-low) + 1
		digits = max(digits, len(first), len(pad(high, 0)))
		spans = append(spans, span{low, high, len(first)})
	}
	return spans, numbers, digits, nil
}

// appendNames follows Slurm's order: the last bracket varies fastest, then the first, the second and so on.
func (p pattern) appendNames(names []string) []string {
	if len(p.brackets) == 0 {
		return append(names, p.text[0])
	}
	last := len(p.brackets) - 1
	heads := p.text[:1]
	for i, spans := range p.brackets[:last] {
		var longer []string
		for _, number := range numerals(spans) {
			for _, head := range heads {
				longer = append(longer, head+number+p.text[i+1])
			}
		}
		heads = longer
	}
	numbers := numerals(p.brackets[last])
	for _, head := range heads {
		for _, number := range numbers {
			names = append(names, head+number+p.text[last+1])
		}
	}
	return names
}

func numerals(spans []span) []string {
	var all []string
	for _, s := range spans {
		for n := s.low; n <= s.high; n++ {
			all = append(all, pad(n, s.width))
		}
	}
	return all
}

func pad(n uint64, width int) string { return fmt.Sprintf("%0*d", width, n) }
