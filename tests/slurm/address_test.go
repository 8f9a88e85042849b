package slurm

import (
	"strings"
	"testing"

	"linktest/tests/harness"
)

// Each host's name resolves to loopback, all share the address of a container bridge, one calls
// its data interface by another name, and one has a dead interface whose name starts like the right one.
func TestAwkwardAddresses(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 4, "MINICLUSTER_HOST_PREFIX=host-").User()
	for node := range strings.FieldsSeq(all) {
		c.Fault("run-on", node, "sh", "-ec", "ip link add docker0 up type veth peer spare; ip link set spare up; ip addr add 172.17.0.1/16 dev docker0")
	}
	c.Fault("run-on", "n02", "sh", "-ec", "ip link set data0 down; ip link set data0 name ens3; ip link set ens3 up")
	c.Fault("run-on", "n01", "sh", "-ec", "ip link set spare down; ip link set spare name data01; ip link set data01 up; ip addr add 10.79.0.1/24 dev data01")
	c.Write("p.toml", header+brief)
	const data = "data0 ens3 data0 data0"
	for flag, want := range map[string]string{
		"--mode=tcp": data, "--interface=10.78.0.0/24": data, "--interface=data0,ens3": data, "--interface=mgmt0": "mgmt0 mgmt0 mgmt0 mgmt0",
	} {
		id := c.Sbatch("p.toml", flag)
		has(t, c.Wait(id).Want(t, 0).Stdout, "tcp over .*"+want[:5])
		run := whole(t, c.Path(id+".sion"), all)
		var used []string
		for _, device := range run.Sweeps[0].Devices {
			used = append(used, device.Name)
		}
		equal(t, "interfaces with "+flag, strings.Join(used, " "), want)
		equal(t, "host", run.Ranks[1].Host, "host-n02")
	}
	c.Run("srun", "-N4", "linktest", "p.toml", "-o", "direct.sion").Want(t, 0)
	whole(t, c.Path("direct.sion"), all)

	id := c.Sbatch("p.toml", "--interface=data0")
	has(t, c.Wait(id).Want(t, 3).Stdout, "n02.*data0")
	equal(t, "nodes", nodesOf(harness.Result(t, c.Path(id+".sion"))), "n01 n02! n03 n04")
}
