package slurm

import (
	"context"
	"regexp"
)

// ownTopology matches a partition that has another topology than the cluster's default.
var ownTopology = regexp.MustCompile(`(?m)^PartitionName=(\S+) .* Topology=(\S+)`)

// PartitionTopology returns what `scontrol show topology` prints for a partition, or "" where Slurm knows none.
func PartitionTopology(ctx context.Context, partition string) string {
	argv := []string{"scontrol", "show", "topology"}
	partitions, _ := call(ctx, "scontrol", "--oneliner", "--all", "show", "partition")
	for _, m := range ownTopology.FindAllStringSubmatch(partitions, -1) {
		if m[1] == partition {
			argv = append(argv, m[2])
		}
	}
	text, _ := call(ctx, argv...)
	return text
}
