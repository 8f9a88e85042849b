package slurm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOneNodeAsksForAVNIWhereTheSiteAllowsIt(t *testing.T) {
	const asked = "--network=single_node_vni"
	dir := t.TempDir()
	script := "#!/bin/sh\necho \"SwitchParameters        = $PARAMETERS\"\n"
	if err := os.WriteFile(filepath.Join(dir, "scontrol"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	for _, c := range []struct {
		parameters, network string
		nodes               int
		want                string
	}{
		{"vnis=1025-65535,single_node_vni=user", "", 1, asked},
		{"single_node_vni=user", "", 2, ""},
		{"single_node_vni=user", "no_vni", 1, ""},
		{"single_node_vni=all", "", 1, ""},
		{"(null)", "", 1, ""},
	} {
		t.Setenv("PARAMETERS", c.parameters)
		t.Setenv("SLURM_NETWORK", c.network)
		if got := strings.Join(vniOptions(t.Context(), make([]Slot, c.nodes)), " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
