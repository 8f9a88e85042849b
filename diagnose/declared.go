package diagnose

import (
	"cmp"
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

// useDeclared lays what the options declare over what the run did. In c.declared every host
// is in one class at most, the first that has it, and goes by its name in c.Hosts.
func (c *checker) useDeclared(given *results.Declared) {
	declared := c.Run.Declared
	if given != nil {
		declared.Oversubscription = cmp.Or(given.Oversubscription, declared.Oversubscription)
		if len(given.Classes) > 0 {
			declared.Classes = given.Classes
		}
	}
	first := map[string]int{}
	var classes []results.NodeClass
	for _, class := range declared.Classes {
		if !(class.Bandwidth > 0) {
			continue
		}
		for _, name := range class.Hosts {
			if _, taken := first[fabric.ShortName(name)]; !taken && name != "" {
				first[fabric.ShortName(name)] = len(classes)
			}
		}
		class.Hosts = nil
		classes = append(classes, class)
	}
	for _, h := range c.Hosts {
		class := len(classes)
		for _, name := range []string{h.Name, h.Node} {
			if i, listed := first[fabric.ShortName(name)]; listed {
				class = min(class, i)
			}
		}
		if class < len(classes) {
			classes[class].Hosts = append(classes[class].Hosts, h.Name)
		}
	}
	declared.Classes = slices.DeleteFunc(classes, func(class results.NodeClass) bool { return len(class.Hosts) == 0 })
	c.declared = declared
}
