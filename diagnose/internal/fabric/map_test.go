package fabric

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	conf = `# two leaves
SwitchName=leaf1 Nodes=cn[01-02] LinkSpeed=200
SwitchName=leaf2 Nodes=cn03,cn04
SwitchName=spine Switches=leaf[1-2]
`
	confYAML = `---
- topology: racks
  cluster_default: true
  block:
    block_sizes: [2]
    blocks:
      - {block: r1, nodes: "cn[01-04]"}
- topology: fabric
  tree:
    switches:
      - {switch: leaf1, nodes: "cn[01-02]"}
      - switch: leaf2
        nodes: cn[03-04]
      - {switch: spine, children: "leaf[1-2]"}
`
)

func testdata(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func read(t *testing.T, text string) *Map {
	t.Helper()
	m, err := firstMap(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in %.300q", err, text)
	}
	return m
}

// asSaved returns a text as editors and terminals leave it.
func asSaved(text string) []string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return []string{"\ufeff" + text, wide, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "  \n\n"), strings.TrimSpace(text)}
}

func TestSlurmFormsAgree(t *testing.T) {
	want := read(t, conf)
	if len(want.Switches) != 3 || len(want.Adapters) != 4 || want.Adapters[2] != (Adapter{Host: "cn03", Switch: 1}) {
		t.Fatalf("%+v", want)
	}
	forms := []string{
		"SwitchName=leaf1 Level=0 LinkSpeed=1 Nodes=cn[01-02]\nSwitchName=leaf2 Level=0 LinkSpeed=1 Nodes=cn[03-04] Switches=(null)\n" +
			"SwitchName=spine Level=1 LinkSpeed=1 Nodes=cn[01-04] Switches=leaf[1-2]\n",
		"switchname = leaf1\tNODES=“cn[01-02]”\nSWITCHNAME=leaf2\u00a0nodes=cn03, cn04 # rack 2\nSwitchName=spine \\\n  Switches=leaf1,leaf2",
		strings.NewReplacer(`"c`, "“c", `"l`, "“l", `]"`, "]”").Replace(confYAML),
	}
	for _, text := range append(append(forms, asSaved(conf)...), asSaved(confYAML)...) {
		if got := read(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func TestBlocks(t *testing.T) {
	for _, text := range []string{
		"BlockName=r1 Nodes=gb[01-02]\nBlockName=r2 Nodes=gb[03-04]\nBlockSizes=2,4\n",
		"BlockName=r1 BlockIndex=0 Nodes=gb[01-02] BlockSize=2\nBlockName=r2 BlockIndex=1 Nodes=gb[03-04] BlockSize=2\n" +
			"AggregatedBlock=r[1-2] BlockIndex=2 Nodes=gb[01-04] BlockSize=4\n",
		"- topology: t\n  block:\n    blocks:\n      - {block: r1, nodes: 'gb[01-02]'}\n      - {block: r2, nodes: 'gb[03-04]'}\n",
	} {
		l := read(t, text).Place([]End{{Node: "gb01"}, {Node: "gb02"}, {Node: "gb03"}})
		if l.Distance(0, 1) != 0 || l.Distance(0, 2) != Farthest {
			t.Errorf("%q gives %+v", text, l)
		}
	}
}

func TestNetdiscover(t *testing.T) {
	text := testdata(t, "ibnetdiscover.txt")
	want := read(t, text)
	last := want.Adapters[31]
	n01 := Adapter{Host: "n01", Device: "mlx5_0", Port: 1, GUID: 0x100001, LID: 1, Switch: last.Switch, SwitchPort: 1,
		Speed: "4xSDR", Rate: 1e9}
	if len(want.Switches) != 8 || last != n01 || want.Switches[0].Links[0].Rate != 1e9 ||
		want.Switches[last.Switch].Name != "leaf1" || want.Switches[0].Links[0].Speed != "4xSDR" {
		t.Fatalf("%+v", want)
	}
	progress := strings.Repeat("DR path slid 0; dlid 0; 0,1 -> new Switch {0000000000200003} portnum 0\n", 2000)
	for _, saved := range append(asSaved(text), progress+text,
		"$ ibnetdiscover\n"+strings.ReplaceAll(text, "\t", "    ")) {
		if !reflect.DeepEqual(read(t, saved), want) {
			t.Errorf("%.200q differs", saved)
		}
	}
}

func TestNamesOnRealSwitches(t *testing.T) {
	var text string
	for i, name := range []string{"MF0;leaf1:MQM9701/U1", "MF0;big:CS7500/L03/U1", "Quantum Mellanox Technologies", "Quantum Mellanox Technologies"} {
		text += fmt.Sprintf("Switch\t65 \"S-%016x\"\t\t# %q enhanced port 0 lid 7 lmc 0\n", i+1, name)
	}
	for i, name := range []string{"cn001.example.org HCA-1", "Mellanox Technologies Aggregation Node", "cn001.example.org HCA-2"} {
		text += fmt.Sprintf("Ca\t1 \"H-%016x\"\t\t# %q\n[1](a) \t\"S-%016x\"[8]\t\t# lid %d lmc 0 \"x\" lid 7 4xNDR\n", i+9, name, i+1, i+20)
	}
	m := read(t, text)
	got := fmt.Sprint(m.Switches[0].Name, ";", m.Switches[1].Name, ";", m.Switches[3].Name, ";", len(m.Adapters))
	if want := "leaf1;big/L03;Quantum Mellanox Technologies/0x0000000000000004;2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if l := m.Place([]End{{Host: "CN001", Device: "mlx5_1:1", Address: "0x16"}}); l.Adapter[0] != 1 || !l.Exact {
		t.Errorf("by LID: %+v", l)
	}
	if l := m.Place([]End{{Host: "cn001", Device: "mlx5_1:1"}}); l.Placed != 1 || l.Exact || len(l.Guessed) != 1 {
		t.Errorf("by guess: %+v", l)
	}
}

func TestUnevenTree(t *testing.T) {
	m := read(t, "SwitchName=a Nodes=n1,n2\nSwitchName=b Nodes=n3\nSwitchName=c Nodes=n4\nSwitchName=pod Switches=a,b\nSwitchName=top Switches=pod,c\n")
	l := m.Place([]End{{Node: "n1"}, {Node: "n2"}, {Node: "n3"}, {Node: "n4"}, {Node: "unknown"}})
	if got := []int{l.Distance(0, 1), l.Distance(0, 2), l.Distance(0, 3), l.Distance(0, 4)}; !reflect.DeepEqual(got, []int{0, 1, 2, 2}) {
		t.Errorf("distances %v", got)
	}
}

// endless repeats a text.
type endless string

func (e endless) Read(p []byte) (int, error) {
	n := copy(p, e)
	for n+len(e) <= len(p) {
		n += copy(p[n:], e)
	}
	return n, nil
}

func TestBadTopologies(t *testing.T) {
	netdiscover := testdata(t, "ibnetdiscover.txt")
	var wide string
	for i := range 9 {
		wide += fmt.Sprintf("SwitchName=s%d Nodes=n[1-262144]\n", i)
	}
	for text, want := range map[string]string{
		"":                                     "places no host",
		"hello world":                          `line 1: "hello world" is not KEY=VALUE`,
		"\nSwitchName=a Node=n1":               `line 2: unknown key "Node"`,
		"Nodes=n1":                             "RingName is missing",
		"SwitchName=a Nodes=n[1-":              `switch "a"`,
		"SwitchName=a Nodes=n[1-99999999999]":  `switch "a"`,
		"SwitchName=a Switches=b":              `"b", which is not declared`,
		"SwitchName=a Switches=a":              "below itself",
		conf + conf:                            "declared twice",
		"- topology: t\n  flat: false":         "is not flat",
		"- topology: t\n  tree: [":             "yaml",
		wide:                                   "at most",
		netdiscover[:1500]:                     "line",
		strings.Split(netdiscover, "\nCa")[0]:  "cut short",
		testdata(t, "dump_fts.txt"):            "is not KEY=VALUE",
		confYAML + strings.Repeat("\n", 5<<20): "4 MiB at most",
	} {
		if _, err := firstMap(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: error %v, want %q", text, err, want)
		}
	}
	if _, err := firstMap(endless("# more\n")); err == nil || !strings.Contains(err.Error(), "MiB at most") {
		t.Errorf("endless input: error %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{conf, confYAML, testdata(f, "ibnetdiscover.txt"), sample(f, "ibnetdiscover-p.txt"),
		"RingName=r Nodes=n[1-4]", "- {topology: t, torus3d: {toruses: [{name: p, dims: {x: 2, y: 2, z: 1}, nodes: " +
			"a}]}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := firstMap(strings.NewReader(text))
		if err != nil {
			return
		}
		var ends []End
		for _, a := range m.Adapters[:min(len(m.Adapters), 20)] {
			ends = append(ends, End{Host: a.Host, Device: a.Device})
		}
		l := m.Place(ends)
		for end := range int32(len(ends)) {
			if d := l.Distance(0, end); l.Adapter[end] < 0 || d > Farthest {
				t.Errorf("end %d is at adapter %d and distance %d", end, l.Adapter[end], d)
			}
		}
	})
}

func firstMap(r io.Reader) (*Map, error) {
	f, err := ReadFile(r)
	if err != nil {
		return nil, err
	}
	return f.Maps[0], nil
}
