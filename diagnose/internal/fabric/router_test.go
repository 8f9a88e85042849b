package fabric

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func router(t *testing.T, m *Map, tables string) *Router {
	t.Helper()
	parsed, err := ReadTables(strings.NewReader(tables))
	if err != nil {
		t.Fatal(err)
	}
	r, err := NewRouter(m, parsed)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func adapterOf(m *Map, host string) int {
	return slices.IndexFunc(m.Adapters, func(a Adapter) bool { return a.Host == host })
}

func TestRoutesMatchIbtracert(t *testing.T) {
	m := read(t, testdata(t, "ibnetdiscover.txt"))
	hosts := regexp.MustCompile(`"(n\d+) `)
	hop := regexp.MustCompile(`\[(\d+)\] -> switch port \{\w+\}\[(\d+)\].*"(\w+)"`)
	traces := strings.Split(testdata(t, "ibtracert.txt"), "From ca")[1:]
	if len(traces) < 10 {
		t.Fatalf("%d traces", len(traces))
	}
	for _, tables := range append(asSaved(testdata(t, "dump_fts.txt")), testdata(t, "dump_fts-n.txt")) {
		r := router(t, m, tables)
		for _, trace := range traces {
			var got, want []string
			for _, h := range hop.FindAllStringSubmatch(trace, -1)[1:] {
				want = append(want, h[1]+">"+h[3]+":"+h[2])
			}
			ends := hosts.FindAllStringSubmatch(trace, 2)
			channels, ok := r.Route(nil, adapterOf(m, ends[0][1]), adapterOf(m, ends[1][1]))
			for _, hop := range channels {
				ports, direction := r.Cables[hop.Channel/2].Ports, hop.Channel%2
				_, exit, _ := strings.Cut(ports[direction], ":")
				got = append(got, exit+">"+ports[1-direction])
			}
			if !ok || !slices.Equal(got, want) {
				t.Errorf("%s to %s: got %v, want %v", ends[0][1], ends[1][1], got, want)
			}
		}
	}
}

func TestBrokenRoutesLeadNowhere(t *testing.T) {
	m := read(t, testdata(t, "ibnetdiscover.txt"))
	entry := regexp.MustCompile(`0x0001 \d+`)
	for name, port := range map[string]string{"a loop": "002", "an unused port": "030", "no route": "255"} {
		r := router(t, m, entry.ReplaceAllString(strings.ReplaceAll(testdata(t, "dump_fts-n.txt"), "0x0001 019", "0x1 019"), "0x0001 "+port))
		if channels, ok := r.Route(nil, adapterOf(m, "n32"), adapterOf(m, "n01")); ok {
			t.Errorf("%s gives %v", name, channels)
		}
	}
}

func TestStaleTables(t *testing.T) {
	m := read(t, testdata(t, "ibnetdiscover.txt"))
	for want, change := range map[string][2]string{"stale": {"0x0000000000100001", "0x0000000000100777"}, "other switches": {" guid 0x00", " guid 0x11"}} {
		tables, err := ReadTables(strings.NewReader(strings.ReplaceAll(testdata(t, "dump_fts.txt"), change[0], change[1])))
		if err == nil {
			_, err = NewRouter(m, tables)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestBadTables(t *testing.T) {
	const head = "Unicast lids [0x0-0x28] of switch Lid 1 guid 0x01 (a):\n"
	var huge strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&huge, "Unicast lids [0x0-0xbfff] of switch Lid 1 guid 0x%x (a):\n0xbfff 001\n", i)
	}
	for text, want := range map[string]string{
		"":                         "no forwarding table",
		conf:                       "no forwarding table",
		"0x0001 019":               "line 1",
		head + "0x0001 999":        "line 2",
		head + "0xc000 001":        "line 2",
		strings.Repeat("x", 1<<20): "not the output of dump_fts",
		huge.String():              "at most",
	} {
		if _, err := ReadTables(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: error %v, want %q", text, err, want)
		}
	}
	if _, err := ReadTables(endless("y\n")); err == nil {
		t.Error("endless input is accepted")
	}
}

func FuzzReadTables(f *testing.F) {
	m, err := firstMap(strings.NewReader(testdata(f, "ibnetdiscover.txt")))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(testdata(f, "dump_fts-n.txt"))
	f.Add(testdata(f, "dump_fts.txt")[:600])
	f.Fuzz(func(t *testing.T, text string) {
		tables, err := ReadTables(strings.NewReader(text))
		if err != nil {
			return
		}
		r, err := NewRouter(m, tables)
		for to := 0; err == nil && to < len(m.Adapters); to++ {
			route, _ := r.Route(nil, 0, to)
			if len(route) == 0 {
				continue
			}
			if last := route[len(route)-1].Channel; r.Cables[last/2].Switches[1-last%2] != m.Adapters[to].Switch {
				t.Errorf("the route to %d ends elsewhere", to)
			}
		}
	})
}
