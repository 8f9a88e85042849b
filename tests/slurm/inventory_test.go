package slurm

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"linktest/tests/described"
	"linktest/tests/harness"
)

func TestInventory(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 4).User()
	c.Write("p.toml", header+brief)
	inventory := func(args ...string) string {
		t.Helper()
		return c.Output(append([]string{"salloc", "-Q", "-N4", "linktest", "inventory"}, args...)...)
	}
	text := inventory()
	has(t, text, `^n\[01-04\]: `, `^  data0 +veth +up +1500 +/24`)
	lacks(t, text, "differ")
	has(t, c.Output("salloc", "-Q", "-N1", "-w", "n02", "linktest", "inventory"), `^n02: `, `10\.78\.0\.2/24`)
	has(t, c.Output("salloc", "-Q", "-N4", "srun", "-N1", "-n1", "-w", "n03", "linktest", "inventory"), `^n03: `)

	c.Fault("run-on", "n04", "ip", "link", "set", "data0", "mtu", "1280")
	const folded, odd = `^n\[01-03\]: `, `^n04 differs: MTU 1280 on data0 \(others 1500\)$`
	has(t, inventory(), folded, odd)
	var listed struct {
		Hosts []struct {
			Host  string
			Ports []struct {
				Name string
				Up   bool
				MTU  int
			}
		}
	}
	if err := json.Unmarshal([]byte(inventory("--json")), &listed); err != nil {
		t.Fatal(err)
	}
	equal(t, "JSON", fmt.Sprint(listed.Hosts[3]), "{n04 [{data0 true 1280} {mgmt0 true 1500}]}")

	// No time shows a port that is down on a network that is not tested.
	c.Fault("run-on", "n02", "ip", "link", "set", "data0", "down")
	id := c.Sbatch("p.toml", "--interface=mgmt0", "--check")
	has(t, c.Wait(id).Want(t, 3).Stdout, `n02: data0 is down \(switched off\), but up on 3 other hosts`,
		`n04: MTU 1280`)
	has(t, c.Output("linktest", "inventory", id+".sion"), `^n\[01,03\]: `, odd,
		`^n02 differs: data0 is down .*\[fault\]$`)

	t.Run("described adapters", func(t *testing.T) {
		c := c.For(t)
		c.Fault("run-on", "n02", "ip", "link", "set", "data0", "up")
		for node := 1; node <= 4; node++ {
			m := described.TwoSockets(node)
			if node == 3 {
				m.Set("bus/pci/devices/0000:17:00.0/current_link_width",
					4).Set("class/infiniband/mlx5_0/ports/1/counters/symbol_error", 41)
			}
			// Each node sees its own folder as c.Local.
			if err := os.CopyFS(filepath.Join(c.Local, "../host", fmt.Sprintf("n%02d", node), "sys"),
				m.Sys); err != nil {
				t.Fatal(err)
			}
		}
		o := c.Run("env", "LINKTEST_SYSFS="+filepath.Join(c.Local, "sys"), "salloc", "-Q", "-N4",
			"linktest", "run", "p.toml", "-o", "pcie.sion", "--interface=mgmt0", "--check").Want(t, 3)
		has(t, o.Stderr, "not tested: 12 of 12 active ports")
		has(t, o.Stdout, `n03: PCIe width x4 on mlx5_0:1`)
		c.Output("linktest", "export", "pcie.sion", "-o", "pcie.json")
		has(t, c.Read("pcie.json"), `"host":"n03".*"errors_at_start":\{"symbol_error":41\}.*"pcie_width":4,"pcie_max_width":16`,
			`"counters":\[\{"host":"n01","rises":`)
		harness.Need(t, "pdftotext")
		c.Output("linktest", "report", "pcie.sion", "--pages=vendor", "-o", "vendor.pdf")
		has(t, c.Output("pdftotext", "-layout", "vendor.pdf", "-"), `GUID.* 0xa088c20300030003`,
			`PCI address +0000:17:00.0`,
			`Firmware +28.39.3560`, `InfiniBand, 200 Gbit/s, 4X HDR`, `PCIe link +x4 of x16`, `below the switch leaf2`,
			`symbol_error +41 at the start`)
	})
}
