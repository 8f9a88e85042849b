package slurm

import (
	"context"
	"os"
	"regexp"
)

// vniOnRequest matches a site that gives a step on one node a Slingshot VNI only if it asks.
// Where the parameter is absent, asking makes the step fail.
var vniOnRequest = regexp.MustCompile(`(?m)^SwitchParameters\s*=.*\bsingle_node_vni=user\b`)

// vniOptions returns what srun needs for ranks on a single node to open Slingshot adapters.
func vniOptions(ctx context.Context, slots []Slot) []string {
	if len(slots) > 1 || os.Getenv("SLURM_NETWORK") != "" {
		return nil
	}
	config, _ := call(ctx, "scontrol", "show", "config")
	if !vniOnRequest.MatchString(config) {
		return nil
	}
	return []string{"--network=single_node_vni"}
}
