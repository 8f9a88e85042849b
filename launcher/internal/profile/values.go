package profile

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"linktest/cgo"
	"linktest/internal/base/units"
	"linktest/results"
)

// value parses the text of a setting into its field.
type value struct {
	kind string // what help calls the argument
	list bool   // the text is items with commas between them
	set  func(string) error

	separator string // of a list, if it is not the comma
}

const (
	boolKind   = "bool"
	numberKind = "N"
)

func parsed[T any](field *T, kind string, parse func(string) (T, error)) value {
	return value{kind: kind, set: func(s string) error {
		v, err := parse(s)
		if err == nil {
			*field = v
		}
		return err
	}}
}

func list[T comparable](field *[]T, kind string, parse func(string) (T, error)) value {
	v := parsed(field, kind, func(s string) (items []T, err error) {
		texts := strings.Split(s, ",")
		if len(texts) > maxSweeps {
			return nil, fmt.Errorf("the list has %d items; the limit is %d", len(texts), maxSweeps)
		}
		for _, text := range texts {
			text = strings.TrimSpace(text)
			if text == "" {
				return nil, errors.New("an item is empty")
			}
			item, err := parse(text)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
		return items, nil
	})
	v.list = true
	return v
}

func verbatim(s string) (string, error) { return s, nil }

func text(field *string) value { return parsed(field, "TEXT", verbatim) }

func words(field *[]string) value { return list(field, "NAMES", verbatim) }

func path(field *string) value {
	return parsed(field, "FILE", func(s string) (string, error) {
		if strings.TrimSpace(s) == "" {
			return "", errors.New("the file name is empty")
		}
		return s, nil
	})
}

func truth(field *bool) value {
	return parsed(field, boolKind, func(s string) (bool, error) {
		switch strings.ToLower(strings.TrimSpace(s)) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return false, fmt.Errorf("%q is neither true nor false", s)
	})
}

func whole[T int | uint32 | uint64](field *T, lowest, highest int64) value {
	return parsed(field, numberKind, func(s string) (T, error) {
		n, err := strconv.ParseInt(strings.TrimSpace(s), 10, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("%q is not a whole number", s)
		}
		if n < lowest || n > highest {
			return 0, fmt.Errorf("%s is outside the range %d to %d", s, lowest, highest)
		}
		return T(n), nil
	})
}

func duration(field *time.Duration, lowest time.Duration) value {
	return parsed(field, "TIME", func(s string) (time.Duration, error) {
		seconds, err := units.ParseSeconds(s)
		d := time.Duration(seconds * float64(time.Second))
		if err == nil && d < lowest {
			err = fmt.Errorf("%s is shorter than the least allowed, %v", s, lowest)
		}
		return d, err
	})
}

func latency(field *float64) value {
	return parsed(field, "TIME", func(s string) (float64, error) {
		if n, err := strconv.ParseFloat(strings.TrimSpace(s), 64); err == nil && n >= 1 {
			return 0, fmt.Errorf(`%s needs a unit, as in "%sus"`, s, s)
		}
		return units.ParseSeconds(s)
	})
}

func rate(field *float64) value { return parsed(field, "RATE", units.ParseRate) }

func parseShare(s string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(s), "%")
	v, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		v /= 100
	}
	if err != nil || !(v > 0 && v <= 1) || v == 1 && !percent {
		return 0, fmt.Errorf(`%q is not a share; write it like "15%%" or 0.15`, s)
	}
	return v, nil
}

func share(field *float64) value { return parsed(field, "SHARE", parseShare) }

// NodeLimit is a number of nodes, or a percentage of them.
type NodeLimit struct {
	count   int
	percent float64
}

// Of returns how many of so many nodes the limit allows. A share above zero allows at least one.
func (l NodeLimit) Of(nodes int) int {
	if l.percent == 0 {
		return l.count
	}
	return max(1, int(l.percent*float64(nodes)/100))
}

func countOrShare(field *NodeLimit) value {
	return parsed(field, "LIMIT", func(s string) (NodeLimit, error) {
		number, isShare := strings.CutSuffix(strings.ReplaceAll(s, " ", ""), "%")
		if count, err := strconv.Atoi(number); !isShare && err == nil && count >= 0 {
			return NodeLimit{count: count}, nil
		}
		if percent, err := strconv.ParseFloat(number, 64); isShare && err == nil && percent >= 0 && percent <= 100 {
			return NodeLimit{percent: percent}, nil
		}
		return NodeLimit{}, fmt.Errorf(`%q is neither a number of nodes nor a share such as "10%%"`, s)
	})
}

var groupedDigits = regexp.MustCompile(`^0[0-9]{2}\b|^[1-9][0-9]{0,2}\.[0-9]{3}$`)

func sizes(field *[]int64) value {
	return list(field, "SIZES", func(s string) (int64, error) {
		if groupedDigits.MatchString(s) {
			return 0, errors.New("write numbers without thousands separators")
		}
		size, err := units.ParseSize(s)
		if err == nil && size > MaxMessageBytes {
			err = fmt.Errorf("%s is past the limit of %s", s, units.Size(MaxMessageBytes))
		}
		return size, err
	})
}

func networks(field *[]string) value {
	return list(field, "NAMES", func(s string) (string, error) {
		if _, err := netip.ParsePrefix(s); err != nil && strings.Contains(s, "/") {
			return "", fmt.Errorf("%q is not a subnet such as 10.78.0.0/24", s)
		}
		return s, nil
	})
}

// Auto is the mode that stands for the best transport that all ranks have.
const Auto = "auto"

func modes(field *[]string) value {
	return list(field, "MODES", func(s string) (string, error) {
		names := []string{Auto}
		for _, t := range cgo.Transports() {
			if slices.Contains(t.Aliases, strings.ToLower(s)) {
				return t.Name, nil
			}
			names = append(names, t.Name)
		}
		return oneOf(s, "mode", names)
	})
}

func kernel(field *results.Kernel) value {
	return parsed(field, "NAME", func(s string) (results.Kernel, error) {
		name, err := oneOf(s, "kernel",
			[]string{string(results.Semidirectional), string(results.Bidirectional), string(results.Unidirectional),
				string(results.Read)})
		return results.Kernel(name), err
	})
}

func unitStyle(field *string) value {
	return parsed(field, "UNITS", func(s string) (string, error) { return oneOf(s, "kind of units", units.Styles) })
}

func oneOf(s, what string, names []string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	if slices.Contains(names, name) {
		return name, nil
	}
	return "", fmt.Errorf("%q is not a %s; did you mean %q? (choose from %s)", s, what, Nearest(name, names), strings.Join(names, ", "))
}

// Nearest returns the first name that starts with typed, else the one that the fewest edits turn typed into.
func Nearest(typed string, names []string) string {
	typed = typed[:min(len(typed), 100)]
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, typed) }); i >= 0 {
		return names[i]
	}
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]rune(s)))) }
	// Comparing the sorted letters too makes a swap of two cheaper than other slips.
	distance := func(name string) int {
		return levenshtein.ComputeDistance(typed, name) + levenshtein.ComputeDistance(letters(typed), letters(name))
	}
	return slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) })
}
