package slurm

import (
	"context"
	"regexp"
	"sync"
)

// ownTopology matches a partition that has another topology than the cluster's default.
var ownTopology = regexp.MustCompile(`(?m)^PartitionName=(\S+) .* Topology=(\S+)`)

// topologyOf is PartitionTopology for a job's partition.
func topologyOf(ctx context.Context, job string) string {
	return topologyIn(ctx, func() string {
		rows, err := jobRows(ctx, job, "Partition")
		if err != nil {
			return ""
		}
		return rows[0][0]
	})
}

// PartitionTopology returns what `scontrol show topology` prints for a partition, or "" where Slurm knows none.
func PartitionTopology(ctx context.Context, partition string) string {
	return topologyIn(ctx, func() string { return partition })
}

// topologyIn asks for the partition only if some have a topology of their own.
func topologyIn(ctx context.Context, partition func() string) string {
	argv := []string{"scontrol", "show", "topology"}
	partitions, _ := call(ctx, "scontrol", "--oneliner", "--all", "show", "partition")
	partition = sync.OnceValue(partition)
	for _, m := range ownTopology.FindAllStringSubmatch(partitions, -1) {
		if m[1] == partition() {
			argv = append(argv, m[2])
		}
	}
	text, _ := call(ctx, argv...)
	return text
}
