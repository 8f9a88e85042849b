package slurm

import (
	"context"
	"fmt"
	"strings"
)

// Features returns the nodes that have each active feature. A node in several partitions is listed as often.
func Features(ctx context.Context) (map[string][]string, error) {
	rows, err := table(ctx, []string{"NodeList", "features_act"}, "sinfo", "--Node", "--local")
	if err != nil {
		return nil, fmt.Errorf("cannot read the features of the nodes: %w", err)
	}
	nodes := map[string][]string{}
	for _, row := range rows {
		for feature := range strings.SplitSeq(strings.TrimSpace(row[1]), ",") {
			nodes[feature] = append(nodes[feature], row[0])
		}
	}
	delete(nodes, "(null)")
	return nodes, nil
}
