package inventory

import (
	"net/netip"
	"strings"
	"testing"

	"linktest/internal/facts/machine"
	"linktest/results"
	"linktest/tests/described"
)

type (
	build = func(int) *described.Machine
	alter = func(*described.Machine)
)

const ib0 = "class/infiniband/mlx5_0/"

func set(name string, value any) alter { return func(m *described.Machine) { m.Set(name, value) } }

// cluster describes hosts of which the last so many are altered.
func cluster(b build, hosts, odd int, change alter) (list []results.Host) {
	for i := range hosts {
		m := b(i + 1)
		if i >= hosts-odd {
			change(m)
		}
		list = append(list, m.Describe())
	}
	return list
}

// differing returns the lines that follow the tables.
func differing(t *testing.T, hosts []results.Host, classes map[string]string) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, hosts, classes); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(out.String(), ";\n    ", "; ")) {
		if strings.Contains(line, " differ") || strings.Contains(line, " holds ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return strings.Join(lines, "\n")
}

func TestTheOddOneOut(t *testing.T) {
	const pci = "bus/pci/devices/0000:"
	for name, c := range map[string]struct {
		build build
		alter alter
		want  string
	}{
		"nothing": {described.DGXH100, func(*described.Machine) {}, ""},
		"a dead port, told once": {described.TwoSockets, func(m *described.Machine) { m.Unplug("mlx5_0", "ib0") },
			"mlx5_0:1 is down (polling), but up on 3 other hosts [fault]"},
		"a missing card, whose name the next takes": {described.DGXH100,
			func(m *described.Machine) { m.Remove("mlx5_9", "mlx5_10", "mlx5_11") },
			"mlx5_9:1 at 0000:c0:00.0 is missing, but up on 3 other hosts [fault]"},
		"other names": {described.TwoSockets, func(m *described.Machine) {
			m.Sys["class/infiniband/ibp151s0"] = m.Sys["class/infiniband/mlx5_1"]
			m.Remove("mlx5_1")
		}, ""},
		"a bond's member": {described.BondedRoCE, func(m *described.Machine) {
			m.Set("class/net/bond0/speed", 100000).Set("class/net/bond0.100/speed",
				100000).Link("ens1f1").Carrier = false
		}, "ens1f1 is down (no carrier), but up on 3 other hosts [fault]"},
		"a narrow link": {described.TwoSockets, set(pci+"17:00.0/current_link_width", 8),
			"PCIe width x8 on mlx5_0:1 at 0000:17:00.0 (others x16) [fault]"},
		"a slow link above the switch": {described.DGXH100, set(pci+"16:00.0/current_link_speed", "16.0 GT/s PCIe"),
			"PCIe speed 16 GT/s on mlx5_0:1 at 0000:16:00.0 (others 32 GT/s) [fault]"},
		"a narrow GPU": {described.DGXH100, set(pci+"43:00.0/current_link_width", 4),
			"PCIe width x4 on GPU 1 at 0000:43:00.0 (others x16)"},
		"an idle GPU": {described.DGXH100, set(pci+"43:00.0/current_link_speed", "2.5 GT/s PCIe"), ""},
		"a lower rate": {described.TwoSockets, set(ib0+"ports/1/rate", "100 Gb/sec (2X HDR)"),
			"rate 100 Gbit/s on mlx5_0:1 (others 200 Gbit/s) [fault]"},
		"a higher rate": {described.Slingshot, set("class/net/hsn0/speed", 400000),
			"rate 400 Gbit/s on cxi0 (others 200 Gbit/s)"},
		"an older card": {described.TwoSockets, func(m *described.Machine) {
			m.Set(pci+"98:00.0/device", "0x1017").Set(pci+"98:00.0/current_link_speed",
				"8.0 GT/s").Set(pci+"98:00.0/max_link_speed", "8.0 GT/s")
			m.Set("class/infiniband/mlx5_1/ports/1/rate", "100 Gb/sec (4X EDR)").Set("class/infiniband/mlx5_1/fw_ver",
				"16.35.2000")
		}, "adapter 15b3:1017 MT_0000000838 on mlx5_1:1 (others 15b3:101b MT_0000000838)"},
		"an older machine": {described.TwoSockets, func(m *described.Machine) {
			m.Set("class/dmi/id/product_name", "ThinkSystem SD530").Remove("mlx5_1").Set(ib0+"ports/1/rate",
				"100 Gb/sec (4X EDR)")
		}, ""},
		"firmware and governor": {described.TwoSockets, func(m *described.Machine) {
			m.Set(ib0+"fw_ver", "20.31.1014").Set("devices/system/cpu/cpu0/cpufreq/scaling_governor", "powersave")
		}, "firmware 20.31.1014 on mlx5_0:1 (others 28.39.3560); governor powersave (others performance)"},
		"a driver": {described.Slingshot, set("module/nvidia/version", "535.54"),
			"GPU driver nvidia 535.54 (others nvidia)"},
		"MTU and mask": {described.TwoSockets, func(m *described.Machine) {
			m.Link("ib0").MTU, m.Link("ib0").Addresses[0] = 1280, netip.MustParsePrefix("10.1.0.4/24")
		}, "MTU 1280 on ib0 (others 2044); mask /24 on ib0 (others /16)"},
		"containers and a service address": {described.TwoSockets, func(m *described.Machine) {
			m.Link("eno1").Addresses = append(m.Link("eno1").Addresses, netip.MustParsePrefix("10.9.9.9/32"))
			m.Links = append(m.Links, machine.Link{Name: "docker0", Kind: "bridge",
				Addresses: []netip.Prefix{netip.MustParsePrefix("172.17.0.1/16")}})
		}, ""},
	} {
		want := c.want
		if want != "" {
			want = "n04 differs: " + want
		}
		if got := differing(t, cluster(c.build, 4, 1, c.alter), nil); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
		}
	}
}

func TestWhatIsNoFault(t *testing.T) {
	remove := func(m *described.Machine) { m.Remove("mlx5_1") }
	unplug := func(m *described.Machine) { m.Unplug("mlx5_1") }
	otherPort := cluster(described.TwoSockets, 4, 4, unplug)
	otherPort[3] = described.TwoSockets(4).Unplug("mlx5_0").Describe()
	excluded := cluster(described.TwoSockets, 4, 1, remove)
	excluded[0].Details[1].Untested = Excluded
	for name, c := range map[string]struct {
		hosts   []results.Host
		classes map[string]string
		want    string
	}{
		"two hosts have no majority": {cluster(described.TwoSockets, 2, 1, unplug), nil,
			"n02 differs: mlx5_1:1 is down (polling), but up on 1 other host"},
		"a rack with one card": {cluster(described.TwoSockets, 8, 3, remove), nil,
			"n[06-08] differ: mlx5_1:1 at 0000:98:00.0 is missing, but up on 5 other hosts"},
		"a declared class": {cluster(described.TwoSockets, 4, 1, remove), map[string]string{"n04": "thin"}, ""},
		"an excluded port": {excluded, nil, ""},
		"the cable in the other port": {otherPort, nil,
			"n04 differs: mlx5_0:1 is down (polling), but up on 3 other hosts; " +
				"mlx5_1:1 is up (down or missing on most hosts)"},
		"every card in a narrow slot": {cluster(described.TwoSockets, 3, 3,
			set("bus/pci/devices/0000:17:00.0/current_link_width", 8)), nil,
			"n[01-03]: PCIe (x8 of x16, 16 GT/s) holds mlx5_0:1 to 126 Gbit/s of its 200 Gbit/s"},
	} {
		if got := differing(t, c.hosts, c.classes); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestADeadSwitchIsAFaultOfEachOfItsPorts(t *testing.T) {
	got := differing(t, cluster(described.TwoSockets, 8, 3, func(m *described.Machine) { m.Unplug("mlx5_1") }), nil)
	if got != "n[06-08] differ: mlx5_1:1 is down (polling), but up on 5 other hosts [fault]" {
		t.Error(got)
	}
}

func TestTextsCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	err := Write(&out, cluster(described.TwoSockets, 1, 1, set(ib0+"fw_ver", "1\x1b[2J")), nil)
	if err != nil || !strings.Contains(out.String(), "1\ufffd[2J") {
		t.Errorf("%v\n%q", err, out.String())
	}
}
