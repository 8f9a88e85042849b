package diagnose

import (
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"linktest/results"
)

// parsed reads a file of testdata, with some of its text replaced.
func parsed[T any](t *testing.T, read func(io.Reader) (*T, error), path string, oldNew ...string) *T {
	t.Helper()
	text, err := os.ReadFile("testdata/" + path)
	if err != nil {
		t.Fatal(err)
	}
	value, err := read(strings.NewReader(strings.NewReplacer(oldNew...).Replace(string(text))))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return value
}

func checkerWith(t *testing.T, run *results.Run, opt Options) *checker {
	t.Helper()
	c, err := newChecker(run, opt)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEveryFormOfTopologyPlacesTheHosts(t *testing.T) {
	run := savedRun(t, "four-hosts.sion")
	for _, name := range []string{"port-list.txt", "tree-per-partition.yaml", "ring.conf", "ring.yaml"} {
		opt := Options{Topology: parsed(t, ReadTopology, "cases/"+name)}
		placed := checkerWith(t, run, opt).topology.AdaptersOf(hostNames(run))
		if r := checked(t, run, opt); r.Verdict != Healthy || len(r.Findings) > 0 || len(placed) != 4 {
			t.Errorf("%s places %d hosts, and gives %+v", name, len(placed), r)
		}
	}
}

func TestFlatTopologyTellsNothing(t *testing.T) {
	run := savedRun(t, "four-hosts.sion")
	run.Topology = "SwitchName=s Nodes=n[1-4]"
	for _, text := range []string{"- topology: t\n  flat: true\n",
		"scontrol: error: No topology information available\n"} {
		flat, err := ReadTopology(strings.NewReader(text))
		if err != nil || checkerWith(t, run, Options{Topology: flat}).topology != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAddressesStandInForATopologyOfOtherHosts(t *testing.T) {
	run := quietRun("eth0")
	run.Topology = "SwitchName=cpu Nodes=c[1-4]"
	for i := range run.Ranks {
		run.Ranks[i].Place = "gpu." + run.Ranks[i].Host
	}
	if m := checkerWith(t, run, Options{}).topology; m.Switches[0].Name != "gpu" {
		t.Errorf("got %+v", m)
	}
}

func TestRecordedInputsNeedNoOptions(t *testing.T) {
	opt := Options{Topology: parsed(t, ReadTopology, "ibsim/ibnetdiscover-p.txt"),
		Routes: parsed(t, ReadRoutes, "ibsim/dump_fts.txt"),
		Declared: &results.Declared{Oversubscription: 2, Classes: []results.NodeClass{
			{Name: "new", Hosts: []string{"N2.example.org", "n9"}, Bandwidth: 2e9},
			{Name: "elsewhere", Hosts: []string{"x1"}, Bandwidth: 3e9},
			{Name: "old", Hosts: []string{"n1", "n2", "n3"}, Bandwidth: 1e9}}}}
	run := quietRun("mlx5_0:1")
	given := checkerWith(t, run, opt)
	if err := opt.Record(run, "/t", "/r"); err != nil {
		t.Fatal(err)
	}
	stored := checkerWith(t, run, Options{})
	want := results.Declared{Oversubscription: 2, Classes: []results.NodeClass{
		{Name: "new", Hosts: []string{"n2"}, Bandwidth: 2e9},
		{Name: "old", Hosts: []string{"n1", "n3"}, Bandwidth: 1e9}}}
	if !reflect.DeepEqual(stored.topology, given.topology) || stored.router == nil {
		t.Errorf("stored: %+v, %s", stored.topology, stored.routesDoubt)
	}
	if !reflect.DeepEqual(stored.declared, want) || !reflect.DeepEqual(given.declared, want) {
		t.Errorf("declared %+v, and stored %+v", given.declared, stored.declared)
	}

	overridden := checkerWith(t, run, Options{Declared: &results.Declared{Oversubscription: 3}}).declared
	if overridden.Oversubscription != 3 || len(overridden.Classes) != 2 {
		t.Errorf("overridden: %+v", overridden)
	}
	opt.Adaptive = true
	if err := opt.Record(run, "/t", "/r"); err != nil || checkerWith(t, run, Options{}).router != nil {
		t.Errorf("adaptive routing is not recorded: %v", err)
	}
}

func TestARunIsNotHealthyWithoutItsInputs(t *testing.T) {
	for what, inputs := range map[string]results.Inputs{
		"baseline": {Baseline: results.Input{Path: "/gone"}},
		"topology": {Topology: results.Input{Path: "/gone"}},
	} {
		run := savedRun(t, "four-hosts.sion")
		run.Inputs = inputs
		if r := checked(t, run, Options{}); r.Verdict != Inconclusive || !strings.Contains(r.Reason, what+" /gone") {
			t.Errorf("without its %s: %+v", what, r)
		}
	}
}

// In the samples, leaf1:5 to spine1 had errors, n6's cable went down, spine2:2 is saturated,
// leaf1:6 went down before the run only, and leaf2:5 was congested.
func TestPortErrors(t *testing.T) {
	const (
		cable     = "cable:leaf1:5,spine1:1 errors"
		saturated = "warning cable:leaf2:6,spine2:2 errors"
		flapping  = "fault host:n6 flapping"
	)
	for _, c := range []struct {
		name, hosts, before, after string
		edit                       []string // of the first output
		want                       []string
	}{
		{"two leaves", "n1 n2 n5 n6", "before", "after", nil, []string{flapping, "fault " + cable, saturated}},
		{"with more printed", "n1 n2 n5 n6", "before", "after-verbose", nil,
			[]string{flapping, "fault " + cable, saturated}},
		{"one leaf", "n1 n2 n3 n4", "before", "after", nil, []string{"note " + cable}},
		{"no change", "n1 n2 n5 n6", "none", "none", nil, nil},
		{"swapped", "n1 n2 n5 n6", "after", "before", nil, []string{"warning input:errors", saturated}},
		{"ports missed at first", "n5 n6 n7 n8", "before", "after", []string{"12 nodes", "11 nodes"},
			[]string{"warning host:n6 flapping", "note " + cable}},
		{"old errors below a threshold", "n5 n6 n7 n8", "before", "after",
			[]string{"Thresholds: ", "Thresholds: [LinkDownedCounter = 2]"}, []string{"note " + cable}},
	} {
		run := quietRun("mlx5_0:1")
		for i, host := range strings.Fields(c.hosts) {
			run.Ranks[i].Host = host
		}
		r := checked(t, run, Options{Topology: parsed(t, ReadTopology, "ibsim/ibnetdiscover.txt"),
			ErrorsBefore: parsed(t, ReadPortErrors, "ibsim/errors-"+c.before+".txt", c.edit...),
			ErrorsAfter:  parsed(t, ReadPortErrors, "ibsim/errors-"+c.after+".txt")})
		got := slices.Sorted(strings.SplitSeq(briefly(r), "; "))
		if strings.Join(got, "; ") != strings.Join(slices.Sorted(slices.Values(c.want)), "; ") {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPortErrorsExplainEarlierFindings(t *testing.T) {
	run := quietRun("mlx5_0:1")
	run.Ranks[3].Host = "n6"
	c := checkerWith(t, run, Options{Topology: parsed(t, ReadTopology, "ibsim/ibnetdiscover.txt")})
	c.add(item{retested: true, Finding: Finding{ID: "host:n6", Kind: KindHost, Cause: CauseRate,
		Hosts: []string{"n6"}}},
		item{Finding: Finding{ID: "uplink:leaf1", Kind: KindUplink, Switches: []string{"leaf1"}}},
		item{Finding: Finding{ID: "uplink:spine1", Kind: KindUplink, Switches: []string{"spine1"}}})
	c.add(c.portErrors(parsed(t, ReadPortErrors, "ibsim/errors-before.txt"),
		parsed(t, ReadPortErrors, "ibsim/errors-after.txt"))...)
	for i, want := range []struct {
		cause    Cause
		evidence string
	}{{CauseFlapping, "leaf2:2/LinkDownedCounter by 2"}, {CauseErrors, "leaf1:5/SymbolErrorCounter by 412"}, {}} {
		f := c.items[i]
		if f.Cause != want.cause || !strings.Contains(strings.Join(f.Evidence, " "), want.evidence) {
			t.Errorf("got %+v, want %+v", f, want)
		}
	}
}
