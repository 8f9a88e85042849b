package profile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"linktest/internal/base/hostlist"
	"linktest/internal/base/units"
)

// Class is a set of like nodes, with the bandwidth that the site expects of them.
type Class struct {
	Name      string // the host list or feature, as it was typed
	Feature   bool   // Name is a feature that Slurm knows the nodes by
	Bandwidth float64
}

// classes separates its items by semicolons, since host lists have commas.
func classes(field *[]Class) value {
	const separator = ";"
	v := parsed(field, "CLASS", func(text string) (all []Class, err error) {
		if strings.Count(text, separator) >= maxClasses {
			return nil, fmt.Errorf("there may be %d classes at most", maxClasses)
		}
		hosts := 0
		for item := range strings.SplitSeq(text, separator) {
			class, size, err := parseClass(item)
			if err != nil {
				return nil, fmt.Errorf("%.60q: %w", strings.TrimSpace(item), err)
			}
			hosts += size
			if hosts > hostlist.MaxHosts {
				return nil, fmt.Errorf("the classes may list %d hosts at most", hostlist.MaxHosts)
			}
			all = append(all, class)
		}
		return all, nil
	})
	v.list, v.separator = true, separator
	return v
}

const maxClasses = 256

// parseClass also returns how many hosts the class lists.
func parseClass(text string) (class Class, hosts int, err error) {
	nodes, rate, found := strings.Cut(text, "=")
	nodes = strings.TrimSpace(nodes)
	class.Name = nodes
	if prefix, feature, cut := strings.Cut(nodes, ":"); cut && strings.EqualFold(strings.TrimSpace(prefix), "feature") {
		class.Name, class.Feature = strings.TrimSpace(feature), true
	}
	unknownPrefix := !class.Feature && strings.Contains(nodes, ":")
	if !found || class.Name == "" || unknownPrefix || strings.Contains(rate, "=") {
		return class, 0, errors.New(`write a class like "n[01-16] = 90 Gbit/s" or "feature:ndr = 380 Gbit/s"`)
	}
	if class.Bandwidth, err = units.ParseRate(strings.TrimSpace(rate)); err != nil {
		return class, 0, err
	}
	if class.Bandwidth <= 0 {
		return class, 0, errors.New("the bandwidth must be above 0")
	}
	if class.Feature {
		if strings.ContainsAny(class.Name, " ,&|") {
			return class, 0, errors.New("a class takes one feature")
		}
		return class, 0, nil
	}
	names, err := hostlist.Expand(class.Name)
	return class, len(names), err
}

// oversubscription takes "3:2" or 1.5.
func oversubscription(field *float64) value {
	const highest = 1000
	return parsed(field, "RATIO", func(text string) (float64, error) {
		down, up, isRatio := strings.Cut(text, ":")
		if !isRatio {
			up = "1"
		}
		a, errA := strconv.ParseFloat(strings.TrimSpace(down), 64)
		b, errB := strconv.ParseFloat(strings.TrimSpace(up), 64)
		if errA != nil || errB != nil || !(b > 0 && a/b >= 1 && a/b <= highest) {
			return 0, fmt.Errorf(`%q is not a ratio from 1 to %d; write a leaf's bandwidth down to that up, like "2:1"`,
				text, highest)
		}
		return a / b, nil
	})
}
