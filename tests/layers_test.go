package tests

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers has the folders from the bottom up, each with the earlier ones that it may import.
// docs/architecture.md has the same table.
var layers = []struct{ folder, imports string }{
	{"results", ""},
	{"internal/base", ""},
	{"internal/facts", "results internal/base"},
	{"sionfile", "results internal/base"},
	{"cgo", "internal/facts"},
	{"kernels", "results internal/base cgo"},
	{"internal/run", "results internal/base internal/facts cgo kernels"},
	{"worker", "results internal sionfile cgo kernels"},
	{"diagnose", "results internal/base internal/facts"},
	{"views", "results internal/base internal/facts diagnose"},
	{"pdfreport", "results internal/base internal/facts diagnose views"},
	{"launcher", "results internal sionfile cgo kernels worker diagnose views pdfreport"},
	{"cmd", "launcher"},
}

func within(pkg, folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(l struct{ folder, imports string }) bool { return within(pkg, l.folder) })
}

func TestImportsRunOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "linktest/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], "linktest/")
		if within(pkg, "tests") {
			continue
		}
		own := layerOf(pkg)
		if own < 0 {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, "linktest/")
			if !ours || layerOf(imported) == own {
				continue
			}
			allowed := slices.ContainsFunc(strings.Fields(layers[own].imports),
				func(folder string) bool { return within(imported, folder) })
			if !allowed || layerOf(imported) > own {
				t.Errorf("%s may not import %s", pkg, imported)
			}
		}
	}
}
