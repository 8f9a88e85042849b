package profile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

func TestQuickOnTheCommandLineBeatsTheProfile(t *testing.T) {
	load := func(more, arguments string) *Profile {
		path := filepath.Join(t.TempDir(), "long.toml")
		text := "[test]\nsize = [8, '1MiB', '4MiB']\nmessages = 1000\nmax_cell_time = '1m'\nmin_runtime = '8h'\n" +
			"pairings = 50\nserial = true\n" + more
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags := Bind(set)
		if err := set.Parse(strings.Fields(arguments)); err != nil {
			t.Fatal(err)
		}
		p, err := flags.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	p := load("", "--quick")
	short := p.Messages == 20 && p.CellTime == 250*time.Millisecond && p.Runtime == 0 && p.Pairings == 1 && !p.Serial
	if !short || !slices.Equal(p.Sizes, []int64{8, quickBytes}) {
		t.Errorf("got %+v", p)
	}
	if p = load("", "--quick -n 7 -s 2MiB"); p.Messages != 7 || !slices.Equal(p.Sizes, []int64{2 << 20}) {
		t.Errorf("other flags gave way: %+v", p)
	}
	if p = load("quick = true\n", ""); p.Messages != 1000 || p.Runtime == 0 {
		t.Errorf("a profile's own quick beat its other keys: %+v", p)
	}
	if p = load("[check]\nmin_bandwidth = '90Gbit/s'\n", "--quick"); len(p.Sizes) != 3 || p.Messages != 20 {
		t.Errorf("a limit lost its size: %+v", p)
	}
}
