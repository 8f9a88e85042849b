package machine

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"linktest/results"
)

// Root is where a host is read from.
type Root struct {
	Sys  fs.FS
	Proc string // a folder

	// Links lists the network interfaces. They do not come from Sys, which has no
	// addresses, and in a container may show the interfaces of the host around it.
	Links func() []Link

	// These ask libraries, and may be nil. GPU returns an NVIDIA GPU's settings, as far as they are known,
	// and DataDirect the folder of the PCI function through which an adapter reaches a GPU, if it has one.
	GPU        func(address string) (map[string]string, GPUDetail)
	DataDirect func(adapter string) string
}

// GPUDetail is what a GPU does not share with the same GPU of like hosts.
type GPUDetail = results.GPUDetail

// This returns the host that the process runs on.
func This() Root { return Root{Sys: Sys(), Proc: "/proc", Links: kernelLinks} }

// Sys returns /sys, or the folder that LINKTEST_SYSFS names.
func Sys() fs.FS { return os.DirFS(cmp.Or(os.Getenv("LINKTEST_SYSFS"), "/sys")) }

// text returns an attribute, or nothing for one that is absent or cannot be read.
func text(sys fs.FS, elements ...string) string {
	content, _ := fs.ReadFile(sys, path.Join(elements...))
	return strings.TrimSpace(string(content))
}

// number returns an attribute that is a decimal or 0x number, or else results.Unknown.
func number(sys fs.FS, elements ...string) int64 {
	n, err := strconv.ParseInt(text(sys, elements...), 0, 64)
	if err != nil {
		return results.Unknown
	}
	return n
}

// names lists a folder in natural order.
func names(sys fs.FS, elements ...string) []string {
	entries, _ := fs.ReadDir(sys, path.Join(elements...))
	list := make([]string, len(entries))
	for i, entry := range entries {
		list[i] = entry.Name()
	}
	slices.SortFunc(list, CompareNames)
	return list
}

func exists(sys fs.FS, elements ...string) bool {
	_, err := fs.Stat(sys, path.Join(elements...))
	return err == nil
}

// target returns where a symbolic link points, or nothing.
func target(sys fs.FS, elements ...string) string {
	link, _ := fs.ReadLink(sys, path.Join(elements...))
	return link
}
