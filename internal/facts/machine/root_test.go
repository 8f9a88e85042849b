package machine

import (
	"os"
	"path/filepath"
	"testing"
)

// fixture stands in for hardware that the test machine lacks.
func fixture(t *testing.T, files map[string]string) Root {
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("7", filepath.Join(root, "proc/self")); err != nil {
		t.Fatal(err)
	}
	return Root{Proc: filepath.Join(root, "proc"), Sys: os.DirFS(filepath.Join(root, "sys"))}
}

func TestMemoryHeedsTheJobsLimit(t *testing.T) {
	files := map[string]string{"proc/meminfo": "MemAvailable: 4096 kB", "proc/7/cgroup": "0::/job/step",
		"sys/fs/cgroup/job/step/memory.max": "max", "sys/fs/cgroup/job/memory.max": "1000000"}
	if got := fixture(t, files).Memory(); got != 1000000 {
		t.Errorf("with a limit: %d", got)
	}
	delete(files, "sys/fs/cgroup/job/memory.max")
	if got := fixture(t, files).Memory(); got != 4<<20 {
		t.Errorf("without: %d", got)
	}
}

func TestCPU(t *testing.T) {
	const dir = "sys/devices/system/cpu/cpu70/"
	cpu := fixture(t, map[string]string{"proc/stat": "", dir + "node1/x": "",
		dir + "topology/thread_siblings_list": "6,70", dir + "cache/index3/shared_cpu_list": "4-7,68-71"}).CPU(70)
	if cpu.ID != 70 || cpu.Core != 6 || cpu.Group != 4 || cpu.NUMA != 1 {
		t.Errorf("got %+v", cpu)
	}
}
