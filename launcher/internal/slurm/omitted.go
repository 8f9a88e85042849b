package slurm

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"linktest/internal/base/hostlist"
	"linktest/results"
)

// leftOutVariable carries a LeftOut from the submission into the job, and so into the result file.
const leftOutVariable = "LINKTEST_LEFT_OUT"

// LeftOut holds the nodes that were passed over when a job's nodes were chosen, by reason.
type LeftOut map[string][]string

// Lines returns a line such as "n[03-04]: allocated" for each reason.
func (l LeftOut) Lines() []string {
	var lines []string
	for reason, nodes := range l {
		lines = append(lines, hostlist.Fold(nodes)+": "+reason)
	}
	slices.Sort(lines)
	return lines
}

// Variable returns NAME=VALUE for the job's environment, from which [Current] fills in Job.Omitted.
func (l LeftOut) Variable() string {
	folded := map[string]string{}
	for reason, nodes := range l {
		// Linux refuses a variable over 128 KiB, and there may be a reason for every node.
		if len(l) > 200 {
			state, _, _ := strings.Cut(reason, " (")
			folded[state] += hostlist.Fold(nodes) + " "
		} else {
			folded[fmt.Sprintf("%.200s", reason)] += hostlist.Fold(nodes) + " "
		}
	}
	text, _ := json.Marshal(folded)
	return leftOutVariable + "=" + string(text)
}

func omittedAtSubmission() []results.OmittedNode {
	var folded map[string]string
	_ = json.Unmarshal([]byte(os.Getenv(leftOutVariable)), &folded) // unset in most jobs
	var omitted []results.OmittedNode
	for _, reason := range slices.Sorted(maps.Keys(folded)) {
		nodes, _ := hostlist.Expand(folded[reason])
		for _, node := range nodes {
			omitted = append(omitted, results.OmittedNode{Node: node, Reason: reason})
		}
	}
	return omitted
}
