package routed

import (
	"fmt"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/tests/harness"
)

const (
	hosts    = 6
	allHosts = "n01 n02 n03 n04 n05 n06"
)

// flatLab limits all links alike, so that the speed of a healthy one does not depend on the machine's load.
func flatLab(t *testing.T) *harness.Cluster {
	c := harness.NewCluster(t, hosts, "MINICLUSTER_LEAF_SIZE=6")
	for node := range strings.FieldsSeq(allHosts) {
		c.Fault("slow-node", node, "200mbit")
	}
	return c
}

func measureHosts(t *testing.T, c *harness.Cluster, flags ...string) judged {
	t.Helper()
	return measure(t, c, hosts, append([]string{"--timeout=2s", "--retests=3", "--threshold=80%"}, flags...)...)
}

// change runs a script as root on some nodes, and another when the test ends. In both, N is the node's number.
func change(t *testing.T, c *harness.Cluster, nodes, script, undo string) {
	run := func(script string) {
		for node := range strings.FieldsSeq(nodes) {
			c.Fault("run-on", node, "sh", "-ec", fmt.Sprintf("N=%s; %s", strings.TrimLeft(node, "n0"), script))
		}
	}
	run(script)
	t.Cleanup(func() { run(undo) })
}

func filter(t *testing.T, c *harness.Cluster, nodes, hook, rule string) {
	change(t, c, nodes, fmt.Sprintf("nft 'add table inet site; "+
		"add chain inet site c { type filter hook %s priority 0; }; "+
		"add rule inet site c %s'", hook, rule), "nft delete table inet site")
}

// readdress gives data0 another address, or none but its link-local one.
func readdress(t *testing.T, c *harness.Cluster, nodes, address string) {
	script := "ip -4 addr flush data0"
	if address != "" {
		script += "; ip addr add " + address + " dev data0"
	}
	change(t, c, nodes, script, "ip addr flush data0 scope global; ip addr add 10.78.0.$N/24 dev data0")
}

const opening = "tcp flags == syn"

func TestHosts(t *testing.T) {
	t.Parallel()
	onLabs(t, 4, flatLab, []trial{
		{"a firewall opens a range of ports", portRange},
		{"one host has a firewall on the management network", func(t *testing.T, c *harness.Cluster) {
			filter(t, c, "n03", "input", "iifname mgmt0 "+opening+" tcp dport != 6818 drop")
			measureHosts(t, c).want(t, "lost:n03 filter", `no answer at its control port 10\.77\.0\.3:\d+`)
		}},
		{"the first host refuses connections", func(t *testing.T, c *harness.Cluster) {
			filter(t, c, "n01", "input", "iifname data0 "+opening+" reject")
			measureHosts(t, c).want(t, "host:n01 filter", "n01: a filter rejects incoming connections to TCP port",
				`connect to 10\.78\.0\.1 port 6\d+: Connection refused; a firewall`)
		}},
		{"the last host drops connections", func(t *testing.T, c *harness.Cluster) {
			filter(t, c, "n06", "input", "iifname data0 "+opening+" drop")
			measureHosts(t, c).want(t, "host:n06 filter", "n06: a filter drops incoming connections to TCP port",
				`to 10\.78\.0\.6 port 6\d+ within 2s; a firewall`)
		}},
		{"a host may not dial", func(t *testing.T, c *harness.Cluster) {
			filter(t, c, "n03", "output", "oifname data0 "+opening+" drop")
			measureHosts(t, c).want(t, "host:n03 filter", "n03: a filter drops outgoing connections")
		}},
		{"a switch port has a small MTU", func(t *testing.T, c *harness.Cluster) {
			change(t, c, "n04", "ip link set data0 gso_max_segs 1", "ip link set data0 gso_max_segs 65535")
			filter(t, c, "n04", "postrouting", "oifname data0 meta length > 1400 drop")
			measureHosts(t, c).want(t, "host:n04 mtu", "n04: wrong MTU; packets above 1400 bytes are dropped")
		}},
		{"a host loses what comes to it", func(t *testing.T, c *harness.Cluster) {
			change(t, c, allHosts, "ip link set data0 gso_max_segs 1", "ip link set data0 gso_max_segs 65535")
			filter(t, c, "n04", "input", "iifname data0 numgen random mod 100 == 0 drop")
			measureHosts(t, c).want(t, "host:n04 loss")
		}},
		{"a host is cut off", func(t *testing.T, c *harness.Cluster) {
			change(t, c, "n05", "nft 'add table netdev cut; add chain netdev cut c "+
				"{ type filter hook ingress device data0 priority 0; policy drop; }'; ip neigh flush dev data0",
				"nft delete table netdev cut")
			measureHosts(t, c).want(t, "host:n05 down")
		}},
		{"an interface goes down during the run", func(t *testing.T, c *harness.Cluster) {
			// The data that arrive set it off.
			change(t, c, "n05", "rx() { ip -j -s link show data0 | grep -o 'rx\":{\"bytes\":[0-9]*' | cut -d: -f3; }; "+
				"(end=$(($(rx) + 3000000)); until [ $(rx) -gt $end ]; do sleep 0.1; done; ip link set data0 down) "+
				">/dev/null 2>&1 &", "ip link set data0 up")
			measureHosts(t, c).want(t, "host:n05 down", "the interface of n05 .* was down")
		}},
		{"a wrong netmask", func(t *testing.T, c *harness.Cluster) {
			readdress(t, c, "n02", "10.78.0.2/30")
			measureHosts(t, c).want(t, "host:n02 address", `n02: wrong netmask; n02 has 10\.78\.0\.2/30`)
		}},
		{"no route", func(t *testing.T, c *harness.Cluster) {
			change(t, c, "n02", "ip route del 10.78.0.0/24", "ip route add 10.78.0.0/24 dev data0")
			measureHosts(t, c).want(t, "host:n02 address", `n02: no route from n02 \(10\.78\.0\.2\)`)
		}},
		{"a wrong route", func(t *testing.T, c *harness.Cluster) {
			change(t, c, "n02", "ip route add 10.78.0.0/25 dev mgmt0", "ip route del 10.78.0.0/25")
			measureHosts(t, c).want(t, "host:n02 address", `n02: the route from n02 .* leaves by mgmt0`)
		}},
		{"two hosts hold one address", func(t *testing.T, c *harness.Cluster) {
			readdress(t, c, "n05", "10.78.0.2/24")
			measureHosts(t, c).want(t, "host:n02 address; host:n05 address", "tcp over data0",
				`the address 10\.78\.0\.2 of data0 is held by n\[02,05\]`)
		}},
		{"a machine outside the run holds an address", strangerHoldsAddress},
		{"the fast interface is down", interfaceDown},
		{"two interfaces in one subnet", twoInterfaces},
		{"link-local IPv6", linkLocal},
	})
}

func strangerHoldsAddress(t *testing.T, c *harness.Cluster) {
	change(t, c, "n06", "ip addr add 10.78.0.3/24 dev data0", "ip addr del 10.78.0.3/24 dev data0")
	// The stranger wins every race to answer.
	change(t, c, "n03", "nft 'add table arp race; add chain arp race c { type filter hook output priority 0; }; "+
		"add rule arp race c oifname data0 arp operation reply drop'", "nft delete table arp race")
	change(t, c, allHosts, "ip neigh flush dev data0", "ip neigh flush dev data0")
	j := measure(t, c, hosts-1, "--timeout=2s", "--retests=3", "--threshold=80%")
	j.want(t, "host:n03 address", "n03: duplicate address")
}

func interfaceDown(t *testing.T, c *harness.Cluster) {
	change(t, c, "n04 n05 n06", "ip link set data0 down", "ip link set data0 up")
	measureHosts(t, c).want(t, "host:n04 down; host:n05 down; host:n06 down", "tcp over data0", "n05: data0 is down")

	change(t, c, "n01 n02 n03", "ip link set data0 down", "ip link set data0 up")
	none := c.Run("salloc", "-Q", "-N6", "linktest", "run", "--no-sion-file").Want(t, 1)
	has(t, none.Stderr, `data0 is down.*None of n\[01-06\] can use that network`)
}

// The second interface is a macvlan, which has a hardware address of its own on the same switch.
func twoInterfaces(t *testing.T, c *harness.Cluster) {
	change(t, c, allHosts, "ip link add data1 link data0 up type macvlan; ip addr add 10.78.0.10$N/24 dev data1",
		"ip link del data1; ip neigh flush dev data0")
	j := measureHosts(t, c, "--interface=data1")
	j.wantAllPairs(t, "data1")
	j.want(t, "", `warning: on n\[01-06\] the traffic of data1 leaves by data0`, "may arrive by data0")

	const arp = "sysctl -qw net.ipv4.conf.all.arp_ignore=%d net.ipv4.conf.all.arp_announce=%d; ip neigh flush nud all"
	change(t, c, allHosts, fmt.Sprintf(arp, 1, 2), fmt.Sprintf(arp, 0, 0))
	j = measureHosts(t, c, "--interface=data1")
	if device := j.wantAllPairs(t, "data1").Sweeps[0].Devices[0]; device.LeavesBy+device.MayArriveBy != "" {
		t.Errorf("with strict ARP: %+v", device)
	}
}

func linkLocal(t *testing.T, c *harness.Cluster) {
	readdress(t, c, allHosts, "")
	j := measureHosts(t, c)
	j.want(t, "", "testing mgmt0, the management network", `data0 on n\[01-06\] was not tested.*link-local`)
	if j.Verdict != diagnose.Inconclusive {
		t.Errorf("the verdict is %s", j.Verdict)
	}
	harness.Eventually(t, "link-local addresses", func() bool {
		return c.Output("srun", "-N6", "ip", "-6", "addr", "show", "tentative") == ""
	})
	address := measureHosts(t, c, "--interface=data0").wantAllPairs(t, "data0").Sweeps[0].Devices[0].Address
	has(t, address, "^fe80:")

	filter(t, c, "n02", "input", "iifname data0 "+opening+" reject")
	measureHosts(t, c, "--interface=data0").want(t, "host:n02 filter", "rejects incoming")
}

// Slurm's own ports are open: slurmd's, and those of srun, which lie on the login node.
func portRange(t *testing.T, c *harness.Cluster) {
	filter(t, c, allHosts, "input", "iifname != lo "+opening+" tcp dport != { 6818, 20000-20099 } drop")
	measureHosts(t, c, "--port-range=20000-20099", "--tasks=12", "--rounds=4").want(t, "")
	measureHosts(t, c, "--port-range=20000-20002").wantAllPairs(t, "data0")

	closed := c.Run("salloc", "-Q", "-N6", "linktest", "run", "--no-sion-file", "--timeout=1s")
	has(t, closed.Stderr, `10\.77\.0\.\d:\d+.*firewall.*--port-range`)
	closed = c.Run("salloc", "-Q", "-N6", "srun", "-K", "linktest", "run", "--no-sion-file", "--start-timeout=2s")
	has(t, closed.Stderr, `10\.77\.0\.1:\d+.*firewall.*--port-range`)
}
