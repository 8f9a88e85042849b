package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"linktest/results"
	"linktest/tests/described"
	"linktest/tests/synthetic"
)

// describedRun has four hosts that used mlx5_0 and measured nothing. The last is altered.
func describedRun(alter func(*described.Machine)) *results.Run {
	run := synthetic.Plan{Ranks: 4}.Run()
	run.Cells = func(dst []results.Cell, _, _ int) ([]results.Cell, error) { return dst, nil }
	run.Sweeps[0].Devices = nil
	for i := range run.Ranks {
		m := described.TwoSockets(i + 1)
		if i == len(run.Ranks)-1 {
			alter(m)
		}
		run.Hosts = append(run.Hosts, m.Describe())
		run.Ranks[i].Host, run.Ranks[i].Node = run.Hosts[i].Name, run.Hosts[i].Name
		run.Sweeps[0].Devices = append(run.Sweeps[0].Devices, results.Device{Name: "mlx5_0:1"})
	}
	return run
}

func setAttribute(name string, value any) func(*described.Machine) {
	return func(m *described.Machine) { m.Set(name, value) }
}

var (
	narrowFirstPort  = setAttribute("bus/pci/devices/0000:17:00.0/current_link_width", 8)
	narrowSecondPort = setAttribute("bus/pci/devices/0000:98:00.0/current_link_width", 8)
)

func TestInventoryFindsFaultsWithoutTimes(t *testing.T) {
	for want, alter := range map[string]func(*described.Machine){
		"":                       func(*described.Machine) {},
		"fault host:n04 down":    func(m *described.Machine) { m.Unplug("mlx5_1") },
		"fault host:n04 pcie":    narrowSecondPort,
		"fault host:n04 rate":    setAttribute("class/infiniband/mlx5_1/ports/1/rate", "50 Gb/sec (1X HDR)"),
		"warning config:n04":     setAttribute("class/infiniband/mlx5_1/fw_ver", "20.31.1014"),
		"warning config:n04 mtu": func(m *described.Machine) { m.Link("ib0").MTU = 1280 },
	} {
		r := checked(t, describedRun(alter), Options{})
		if got := briefly(r); got != want || (r.Verdict == Faulty) != strings.HasPrefix(want, "fault") {
			t.Errorf("got %s, %q; want %q", r.Verdict, got, want)
		}
		for _, f := range r.Findings {
			if f.Confirmed {
				t.Errorf("%s is confirmed without a retest", f.ID)
			}
		}
	}
}

func TestADeclaredClassIsNotComparedWithOthers(t *testing.T) {
	run := describedRun(func(m *described.Machine) { m.Remove("mlx5_1") })
	run.Declared.Classes = []results.NodeClass{{Name: "thin", Hosts: []string{"n04"}, Bandwidth: 1}}
	if got := briefly(checked(t, run, Options{})); got != "" {
		t.Error(got)
	}
}

func TestADifferenceExplainsASlowHost(t *testing.T) {
	smallMTU := func(m *described.Machine) { m.Link("ib0").MTU = 1022 }
	for name, c := range map[string]struct {
		alter        func(*described.Machine)
		device       string
		slowdown     float64
		before, want Cause
	}{
		"its port's PCIe link":         {narrowFirstPort, "mlx5_0:1", 2, CauseRate, CausePCIe},
		"the link below its interface": {narrowFirstPort, "ib0", 2, CauseRate, CausePCIe},
		"not another port's":           {narrowSecondPort, "mlx5_0:1", 2, CauseRate, CauseRate},
		"not against measured loss":    {narrowFirstPort, "mlx5_0:1", 2, CauseLoss, CauseLoss},
		"half the MTU":                 {smallMTU, "ib0", 1.5, CauseRate, CauseMTU},
		"which cannot cost four times": {smallMTU, "ib0", 4, CauseRate, CauseRate},
		"nor slow verbs on InfiniBand": {smallMTU, "mlx5_0:1", 1.5, CauseRate, CauseRate},
	} {
		run := describedRun(c.alter)
		run.Sweeps[0].Devices[3].Name = c.device
		check := checkerWith(t, run, Options{})
		check.add(item{retested: true,
			Finding: Finding{Kind: KindHost, ID: "host:n04", Hosts: []string{"n04"}, Cause: c.before,
				Slowdown: &c.slowdown}})
		check.add(check.oddHosts()...)
		check.explainByInventory()
		f := check.items[0]
		if f.Cause != c.want || !rule(f).confirmed || !strings.Contains(fmt.Sprint(f.Evidence), "Unlike its peers") {
			t.Errorf("%s: got %+v", name, f)
		}
		if slices.ContainsFunc(check.items[1:], (*item).isFault) {
			t.Errorf("%s: a second fault", name)
		}
	}
}

func TestUntestedPortsAreCounted(t *testing.T) {
	run := describedRun(func(*described.Machine) {})
	for _, host := range run.Hosts {
		host.Details[1].Untested = "more ports than ranks"
	}
	r := checked(t, run, Options{})
	if briefly(r) != "note config:untested" || r.Findings[0].Summary != "not tested: 4 of 12 active ports" {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestTheCulpritsSwitchPortIsFoundByGUID(t *testing.T) {
	run := describedRun(narrowFirstPort)
	var switchPorts, adapters string
	for i, host := range run.Hosts {
		guid := strings.TrimPrefix(host.Details[0].GUID, "0x")
		switchPorts += fmt.Sprintf("[%d] \"H-%s\"[1](%[2]s) # \"%s HCA-1\" lid %[1]d 4xHDR\n", 11+i, guid, host.Name)
		adapters += fmt.Sprintf("Ca 1 \"H-%[2]s\" # \"%[3]s HCA-1\"\n[1](%[2]s) \"S-00000000002000aa\"[%[1]d] # lid "+
			"%[1]d lmc 0 \"leaf\" lid 1 4xHDR\n", 11+i, guid, host.Name)
	}
	run.Topology = "Switch 40 \"S-00000000002000aa\" # \"leaf\" base port 0 lid 1 lmc 0\n" + switchPorts + adapters
	want := Plug{Host: "n04", Port: "mlx5_0:1", Switch: "leaf", SwitchPort: 14, SwitchGUID: 0x2000aa, Speed: "4xHDR"}
	if got := checked(t, run, Options{}).Plugs; len(got) != 1 || got[0] != want {
		t.Errorf("got %+v", got)
	}
}

func TestBothEndsOfACableAreLookedUp(t *testing.T) {
	run := describedRun(func(*described.Machine) {})
	run.Topology = `Switch 40 "S-00000000002000aa" # "leaf" base port 0 lid 1 lmc 0
[21] "S-00000000002000bb"[4] # "spine" lid 2 4xHDR
[22] "S-00000000002000bb"[5] # "spine" lid 2 4xHDR
Switch 40 "S-00000000002000bb" # "spine" base port 0 lid 2 lmc 0
[4] "S-00000000002000aa"[21] # "leaf" lid 1 4xHDR
[5] "S-00000000002000aa"[22] # "leaf" lid 1 4xHDR
`
	for i, host := range run.Hosts {
		run.Topology += fmt.Sprintf("Ca 1 \"H-%[1]d\" # \"%[2]s HCA-1\"\n[1](%[1]d) \"S-00000000002000aa\"[%[1]d] # "+
			"lid 1%[1]d\n", i+1, host.Name)
	}
	cable := Finding{Kind: KindCable, Severity: Fault, Ports: []string{"leaf:21", "spine:4"}}
	got := checkerWith(t, run, Options{}).plugs([]Finding{cable})
	want := []Plug{
		{Switch: "leaf", SwitchPort: 21, SwitchGUID: 0x2000aa, Speed: "4xHDR"},
		{Switch: "spine", SwitchPort: 4, SwitchGUID: 0x2000bb, Speed: "4xHDR"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
