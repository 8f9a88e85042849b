package colormap

import (
	"encoding/json"
	"image/color"
	"math"
	"os/exec"
	"slices"
	"testing"

	"linktest/tests/harness"
)

func TestMapsMatchMatplotlib(t *testing.T) {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import matplotlib").Run() != nil {
		harness.Lack(t, "python3-matplotlib")
	}
	// Gray stops short of white on purpose.
	names := slices.DeleteFunc(Names(), func(name string) bool { return name == "gray" || name == "grey" })
	names = append(names, "viridis_r")
	const script = `import json, sys, matplotlib
print(json.dumps({n: (matplotlib.colormaps[n](range(256)) * 255).tolist() for n in sys.argv[1:]}))`
	var theirs map[string][256][4]float64
	out := harness.Run(t, t.TempDir(), append([]string{python, "-c", script}, names...)...).Want(t, 0)
	if err := json.Unmarshal([]byte(out.Stdout), &theirs); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		m, err := Named(name)
		if err != nil {
			t.Fatal(err)
		}
		worst := 0.0
		for i, want := range theirs[name] {
			c := m(float64(i) / 255)
			worst = max(worst, math.Abs(float64(c.R)-want[0]), math.Abs(float64(c.G)-want[1]),
				math.Abs(float64(c.B)-want[2]))
		}
		if worst > 9 {
			t.Errorf("%s is off by %.1f levels", name, worst)
		}
	}
}

func TestNoMapLooksUntestedOrFailed(t *testing.T) {
	distance := func(a, b color.RGBA) float64 {
		return math.Abs(float64(a.R)-float64(b.R)) + math.Abs(float64(a.G)-float64(b.G)) +
			math.Abs(float64(a.B)-float64(b.B))
	}
	for _, name := range Names() {
		m, _ := Named(name)
		alarm := m.Alarm()
		for i := range 256 {
			if c := m(float64(i) / 255); distance(c, alarm) < 100 || distance(c, color.RGBA{255, 255, 255, 255}) < 50 {
				t.Fatalf("%s has %v, and %v for failures", name, c, alarm)
			}
		}
	}
}
