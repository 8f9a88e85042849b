package slurm

import (
	"context"
	"regexp"
)

// ownTopology matches a partition that has another topology than the cluster's default.
var ownTopology = regexp.MustCompile(`(?m)^PartitionName=(\S+) .* Topology=(\S+)`)

// topologyOf returns what `scontrol show topology` prints for a job's partition, or "" where Slurm knows none.
func topologyOf(ctx context.Context, job string) string {
	argv := []string{"scontrol", "show", "topology"}
	if name := topologyName(ctx, job); name != "" {
		argv = append(argv, name)
	}
	text, _ := call(ctx, argv...)
	return text
}

// topologyName returns "" for the default.
func topologyName(ctx context.Context, job string) string {
	partitions, _ := call(ctx, "scontrol", "--oneliner", "--all", "show", "partition")
	matches := ownTopology.FindAllStringSubmatch(partitions, -1)
	if len(matches) == 0 {
		return ""
	}
	rows, err := jobRows(ctx, job, "Partition")
	if err != nil {
		return ""
	}
	for _, m := range matches {
		if m[1] == rows[0][0] {
			return m[2]
		}
	}
	return ""
}
