package fabric

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// sample returns output of the real tools for a fabric that ibsim simulated.
func sample(t testing.TB, name string) string {
	text, err := os.ReadFile("../../testdata/ibsim/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// cables lists all that a map knows, in an order that does not depend on the file's.
func cables(m *Map) []string {
	var lines []string
	for i, s := range m.Switches {
		for _, l := range s.Links {
			lines = append(lines, fmt.Sprint(s.GUID, m.Port(i, l.Port), m.Port(l.Peer, l.PeerPort), l.Speed, l.Rate))
		}
	}
	for _, a := range m.Adapters {
		port := m.Port(a.Switch, a.SwitchPort)
		a.Switch = 0
		lines = append(lines, fmt.Sprint(port, a))
	}
	slices.Sort(lines)
	return lines
}

func TestPortListIsTheSameFabric(t *testing.T) {
	want := cables(read(t, sample(t, "ibnetdiscover.txt")))
	if len(want) != 16 {
		t.Fatal(want)
	}
	text := sample(t, "ibnetdiscover-p.txt")
	lines := slices.Sorted(strings.Lines(text))
	switchesOnly := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line[:2] == "CA" })
	forms := []string{text, "$ ibnetdiscover -p\n" + text, strings.Join(lines, ""), strings.Join(switchesOnly, "")}
	for _, form := range append(forms, asSaved(text)...) {
		if m := read(t, form); !m.Cabled || !slices.Equal(cables(m), want) {
			t.Errorf("%.200q gives %q", form, cables(m))
		}
	}
}

func TestDataRates(t *testing.T) {
	for speed, gigabits := range map[string]float64{"4xQDR": 32, "4xFDR10": 40, "4xFDR": 56,
		"2xHDR": 100, "4xNDR": 400, "": 0} {
		if got := dataRate(speed) * 8e-9; int(got+0.5) != int(gigabits) {
			t.Errorf("%s carries %v Gbit/s", speed, got)
		}
	}
}

// neighbours returns the position of a host, and the hosts that are one link away.
func neighbours(m *Map, host string) string {
	at := m.Adapters[m.AdaptersOf([]string{host})[0]].Switch
	var near []string
	for _, link := range m.Switches[at].Links {
		for _, a := range m.Adapters {
			if a.Switch == link.Peer {
				near = append(near, a.Host)
			}
		}
	}
	slices.Sort(near)
	return fmt.Sprint(m.Switches[at].Name, " ", near)
}

func TestRingsAndToruses(t *testing.T) {
	const (
		torusYAML = "- topology: t\n  torus3d:\n    toruses:\n      - name: p\n        dims: {x: 3, y: 2, z: 2}\n"
		torusLine = "TorusName=p Dims=3x2x2 Nodes=n[01-12]\n  TorusName=p PlacementDims=1x2x2(4) Anchors=3\n"
	)
	for text, want := range map[string]string{
		"RingName=r Nodes=n[01-05]\nRingName=s Nodes=n[06-08]":                       "r:0 [n02 n05]",
		"RingName=r Nodes=n04,n02,n01,n03 RingSize=4":                                "r:2 [n02 n03]",
		"RingName=r Nodes=n[01-02]":                                                  "r:0 [n02]",
		"- topology: t\n  ring:\n    rings:\n      - {ring: r, nodes: 'n[01-05]'}\n": "r:0 [n02 n05]",

		torusLine: "p:0:0:0 [n02 n03 n04 n07]",
		torusYAML + "        nodes: n[01-12]\n        placements: [{dims: {x: 1, y: 2, z: " +
			"2}}]\n": "p:0:0:0 [n02 n03 n04 n07]",
		torusYAML + "        regions:\n" +
			"          - {anchor: {x: 2, y: 0, z: 1}, dims: {x: 1, y: 2, z: 1}, nodes: 'n[01-02]'}\n" +
			"          - {anchor: {x: 0, y: 0, z: 1}, dims: {x: 1, y: 2, z: 1}, nodes: " +
			"'n[03-04]'}\n": "p:2:0:1 [n02 n03]",
		"TorusName=p Dims=3x2x2 Nodes=n[01-04]": "p []",
	} {
		if m := read(t, text); !m.Direct || neighbours(m, "n01") != want {
			t.Errorf("%q: n01 is at %s, want %s", text, neighbours(m, "n01"), want)
		}
	}
	swapped := read(t, torusLine).AtAddresses(func(yield func(string, string) bool) {
		_ = yield("n01", "p:2:1:1.n01") && yield("n12", "p:0:0:0.n12")
	})
	if got := neighbours(swapped, "n01"); got != "p:2:1:1 [n06 n09 n10 n11]" {
		t.Errorf("by its address n01 is at %s", got)
	}
}

func TestChoiceAmongTopologies(t *testing.T) {
	const text = `
- {topology: none, flat: {alpha_step_rank: true}}
- {topology: later, hypercube: {}}
- {topology: racks, block: {blocks: [{block: b, nodes: "c[1-6]"}]}}
- {topology: other, tree: {switches: [{switch: o, nodes: "c[1-4]"}]}}
- {topology: cpu, cluster_default: true, tree: {switches: [{switch: c, nodes: "c[1-4]"}]}}
- {topology: gpu, tree: {}, flat: false, ring: {rings: [{ring: g, nodes: "g[1-4]"}]}}
`
	file, err := ReadFile(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	for hosts, want := range map[string]string{"c1 c2": "c", "c1 c6": "b", "G1.example.org g2 c1": "g:0", "x1": ""} {
		got := ""
		if m, _ := Choose(file.Maps, strings.Fields(hosts)); len(m.Switches) > 0 {
			got = m.Switches[0].Name
		}
		if got != want {
			t.Errorf("%s are in the topology with %q, want %q", hosts, got, want)
		}
	}
}

func TestBadTopologiesOfEachKind(t *testing.T) {
	torus := func(body string) string { return "- {topology: t, torus3d: {toruses: [{name: p, " + body + "}]}}" }
	var wide strings.Builder
	for i := range maxMappingKeys {
		fmt.Fprintf(&wide, "  k%d: 1\n", i)
	}
	for text, want := range map[string]string{
		"RingName=r Nodes=a\nRingName=r Nodes=b":           `"r" is declared twice`,
		"RingName=r Nodes=a\nSwitchName=s Nodes=b":         "of one kind",
		"TorusName=p Dims=4x4 Nodes=a":                     "not a size",
		torus("nodes: a"):                                  "need x, y and z",
		torus("dims: {x: 9999, y: 9999, z: 9999}"):         "positions at most",
		torus("dims: {x: 1, y: 1, z: 2}, nodes: 'n[1-3]'"): "3 nodes do not fit 2",
		"- topology: t\n  tree: 5":                         "line 2: ",
		"- topology: t\n  flat: true\n  flat: true":        "line 3: the key",
		"- topology: t\n" + wide.String():                  "64 keys at most",
		sample(t, "ibnetdiscover-p.txt")[:150]:             "line 2: ",
		torus("dims: {x: 2, y: 1, z: 1}, regions: [{anchor: {x: 2}, dims: {x: 1, y: 1, z: 1}, nodes: " +
			"a}]"): "not lie within",
	} {
		if _, err := firstMap(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: error %v, want %q", text, err, want)
		}
	}
}

func TestPackedTablesKeepTheRoutesToSomeHosts(t *testing.T) {
	m := read(t, testdata(t, "ibnetdiscover.txt"))
	whole, err := ReadTables(strings.NewReader(testdata(t, "dump_fts.txt")))
	if err != nil {
		t.Fatal(err)
	}
	kept := m.AdaptersOf([]string{"n01", "n09", "n32"})
	packed, err := whole.Pack(m, kept)
	if err != nil {
		t.Fatal(err)
	}
	got, err := UnpackTables(packed, m)
	if err != nil || len(kept) != 3 || !reflect.DeepEqual(got.owners, whole.owners) {
		t.Fatalf("%+v, %v", got, err)
	}
	for _, s := range m.Switches {
		for i, a := range m.Adapters {
			table := got.ports[s.GUID]
			present := a.LID < len(table) && table[a.LID] != 0
			if present != slices.Contains(kept, i) || present && table[a.LID] != whole.ports[s.GUID][a.LID] {
				t.Errorf("%s has the wrong route to %s", s.Name, a.Host)
			}
		}
	}
	if _, err := UnpackTables(packed[:len(packed)/2], m); err == nil {
		t.Error("half of the tables were accepted")
	}
}

func TestBadPortErrors(t *testing.T) {
	after := sample(t, "errors-after.txt")
	for text, want := range map[string]string{
		"":                              "cut short",
		strings.Split(after, "##")[0]:   "cut short",
		after[:60]:                      "line 2: ",
		after + after:                   "a second output",
		"Data Counters for 0x2 \"s\"\n": "without --counters",
	} {
		if _, err := ReadPortErrors(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: error %v, want %q", text, err, want)
		}
	}
}

func FuzzPortErrors(f *testing.F) {
	f.Add(sample(f, "errors-after-verbose.txt"))
	f.Fuzz(func(t *testing.T, text string) {
		e, err := ReadPortErrors(strings.NewReader(text))
		if err != nil {
			return
		}
		for port := range e.counts {
			if change := e.Since(e, port); len(change.Rises) > 0 || change.Fell {
				t.Errorf("%v differs from itself: %+v", port, change)
			}
		}
	})
}
