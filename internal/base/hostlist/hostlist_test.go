package hostlist

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/tests/harness"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"":                   "",
		", a,,b\tc\r\n,":     "a b c",
		"b04-[09-10]":        "b04-09 b04-10",
		"b1u01n1,b2u[5,2]n3": "b1u01n1 b2u5n3 b2u2n3",
		"node[0009-10]-int":  "node0009-int node0010-int",
		"r[1-2]b[8-9],r1b8":  "r1b8 r1b9 r2b8 r2b9 r1b8",
	} {
		if got, err := Expand(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %q, %v; want %s", list, got, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for list, want := range map[string]string{
		"a[1": "has no ]", "a1]": "has no [", "a[]": "number", "a[1-]": "number", "a[3-1]": "rising",
		"a[1, 2]": "number", "a[[1]]": "number", "a[+1]": "number", "a[1–3]": "number",
		"a[0-9223372036854775807]":       "limit of 262144 hosts",
		"a[1-9999]b[1-9999]c[1-9999]":    "limit of 262144 hosts",
		"a[1-200000],b[1-200000]":        "limit of 262144 hosts",
		strings.Repeat("[1]", 256):       "limit of 255 bytes",
		strings.Repeat("x", 255) + "[1]": "limit of 255 bytes",
	} {
		if _, err := Expand(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Expand(%.40q): %v; want %q", list, err, want)
		}
	}
	if names, err := Expand("a[1-262144]"); len(names) != MaxHosts {
		t.Errorf("at the limit: %d names, %v", len(names), err)
	}
}

func TestFoldSorted(t *testing.T) {
	got := Fold(Sorted(strings.Fields("n10 login n9 a001 n11 a2 n9 n13")))
	if want := "a[2,001],login,n[9-11,13]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAgreesWithScontrol(t *testing.T) {
	harness.Need(t, "scontrol")
	dir := t.TempDir()
	conf := filepath.Join(dir, "slurm.conf")
	if err := os.WriteFile(conf, []byte("ClusterName=none\nSlurmctldHost=localhost\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	show := func(what, list string) string {
		return strings.TrimSpace(harness.Run(t, dir, "env", "SLURM_CONF="+conf, "scontrol", "show", what, list).Want(t, 0).Stdout)
	}
	lists := []string{
		"ml-16-node-[001-002,004],ml-17-node-[001-003]", "linux[0-64,128]", "rack[0-63]_blade[0-41]", "a001,a2",
		"a[1-2]b[1-2]c[1-2]d[5-6]", "a[01-3]", "a[8-011]", "a0[8-10]", "[1-2]", "a[1-2][3-4]", "a,a,a1,a1,a2-ib,a3-ib",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var entries []string
		for range 60 {
			low := []uint64{0, 7, 97}[random.IntN(3)] + random.Uint64N(5)
			entries = append(entries, []string{"n", "n", "n", "r1-"}[random.IntN(4)]+
				bracket([]span{{low, low + random.Uint64N(3), random.IntN(4)}}))
		}
		lists = append(lists, strings.Join(entries, ","))
	}
	for _, list := range lists {
		want := strings.Fields(show("hostnames", list))
		if got, err := Expand(list); err != nil || !slices.Equal(got, want) {
			t.Errorf("Expand(%q) = %q, %v; scontrol has %q", list, got, err, want)
		}
		if got, want := Fold(want), show("hostlist", strings.Join(want, ",")); got != want {
			t.Errorf("folded to\n%s\nscontrol has\n%s", got, want)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	for _, seed := range []string{"a[01-3],b", "r[1-2]b[09-11]-x", "a9 a10 a011", "a99999999999999999999", "a[9223372036854775807]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		names, err := Expand(list)
		if err != nil {
			return
		}
		if again, err := Expand(Fold(names)); err != nil || !slices.Equal(again, names) {
			t.Errorf("%q folds to %q, which expands to %q, %v", names, Fold(names), again, err)
		}
	})
}
