package machine

import (
	"math"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
)

// Memory returns the bytes that the run may use on this host: what is available,
// or the limit of the process's control group, as Slurm sets one, if that is less.
func (r Root) Memory() int64 {
	free := int64(math.MaxInt64)
	fs, err := procfs.NewFS(r.Proc)
	if err != nil {
		return free
	}
	if info, err := fs.Meminfo(); err == nil && info.MemAvailableBytes != nil {
		free = int64(*info.MemAvailableBytes)
	}
	self, err := fs.Self()
	if err != nil {
		return free
	}
	groups, _ := self.Cgroups()
	for _, group := range groups {
		mount, file := "fs/cgroup", "memory.max"
		if slices.Contains(group.Controllers, "memory") {
			mount, file = "fs/cgroup/memory", "memory.limit_in_bytes"
		} else if group.HierarchyID != 0 {
			continue
		}
		for path, above := group.Path, ""; path != above; path, above = filepath.Dir(path), path {
			if limit := number(r.Sys, mount, path, file); limit > 0 {
				free = min(free, limit)
			}
		}
	}
	return free
}
