package submit

import (
	"fmt"
	"os"
	"strings"

	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
)

// typed returns the value that the command line gave an option of the first component, or "".
func (r *Request) typed(name string) string { return lastValue(r.Options[0], name) }

// SizeByNodeList makes the job as large as a --nodelist on the command line, unless that also has --nodes.
// Slurm would fill the list up to the profile's number of nodes.
func (r *Request) SizeByNodeList() error {
	list, tasks := r.typed("nodelist"), r.typed("ntasks")
	if list == "" || r.typed("nodes") != "" {
		return nil
	}
	if strings.Contains(list, "/") { // so sbatch tells a file
		text, err := os.ReadFile(list)
		if err != nil {
			return exit.Usagef("--nodelist: %w", err)
		}
		list = string(text)
	}
	nodes, err := hostlist.Expand(list)
	if err != nil {
		return exit.Usagef("--nodelist: %w", err)
	}
	nodes = hostlist.Sorted(nodes)
	if len(nodes) == 0 {
		return exit.Usagef("--nodelist names no node")
	}
	r.On(hostlist.Fold(nodes), len(nodes))
	if tasks != "" {
		r.Options[0] = append(r.Options[0], fmt.Sprint("--ntasks=", tasks))
	}
	return nil
}
