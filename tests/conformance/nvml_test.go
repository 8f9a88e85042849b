package conformance

import (
	"path/filepath"
	"strings"
	"testing"

	"linktest/tests/described"
	"linktest/tests/harness"
)

// sysfsOf returns the variable that makes linktest read a described machine.
func sysfsOf(t *testing.T, m *described.Machine) string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "sys")
	if err := m.Save(folder); err != nil {
		t.Fatal(err)
	}
	return "LINKTEST_SYSFS=" + folder
}

func TestInventoryOnADoubleOfNVML(t *testing.T) {
	t.Parallel()
	const (
		gpu     = "0000:43:00.0"
		sound   = "fabric_manager ready; lost no; nvlink_errors counted; nvlinks 18; part 692-2G520-0200-000; row_remapping done; throttled no"
		unknown = "fabric_manager unknown; lost unknown; nvlink_errors unknown; nvlinks unknown; part unknown; row_remapping unknown; throttled unknown"
	)
	sysfs, current, old := sysfsOf(t, described.DGXH100(1)), harness.DoubleNVML(t), harness.DoubleNVML(t, "-DOLD")
	for _, c := range []struct{ library, spoilt, shows, finds string }{
		{"", "", unknown, ""},
		{current, "", "165492243  " + sound, ""},
		{old, "", sound, ""},
		{current, "forbidden", unknown, ""},
		{current, "mig", "nvlinks unknown", ""},
		{current, "retraining", "nvlink_recoveries ", ""},
		{current, "lost", "lost yes", "it has fallen off the bus [fault]"},
		{current, "unlinked", "nvlinks 17", "17 of 18 NVLinks are up [fault]"},
		{current, "unmanaged", "", "registration with the fabric manager: in progress [fault]"},
		{old, "rejected", "", "registration with the fabric manager: failed (refused by the double) [fault]"},
		{current, "pending", "remapped_rows 1", "a row of its memory waits to be remapped"},
		{current, "unmappable", "", "a row of its memory could not be remapped [fault]"},
		{current, "hot", "", "throttled by heat"},
		{old, "hot", "", "throttled by heat"},
	} {
		cmd := harness.Command(t, t.TempDir(), harness.Binary(t), "inventory")
		// With LD_BIND_NOW the program starts only if it leaves no function of NVML undefined.
		cmd.Env = append(cmd.Env, sysfs, "LD_BIND_NOW=1", "LD_LIBRARY_PATH="+c.library, "NVML_DOUBLE="+c.spoilt,
			"NVML_DOUBLE_GPU="+gpu)
		out := harness.Start(t, cmd)().Want(t, 0).Stdout
		_, row, _ := strings.Cut(out, "\n  "+gpu)
		row, _, _ = strings.Cut(row, "\n")
		_, found, _ := strings.Cut(out, ": GPU "+gpu+": ")
		if !strings.Contains(row, c.shows) || strings.TrimSpace(found) != c.finds {
			t.Errorf("%+v:\n%s", c, out)
		}
	}
}
