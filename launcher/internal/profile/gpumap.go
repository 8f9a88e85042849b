package profile

import (
	"fmt"
	"regexp"
	"strings"
)

// GPUPair gives an adapter its GPU.
type GPUPair struct {
	Adapter string // NAME or NAME:PORT
	GPU     string // a number among those that the rank sees, or a PCI address as sysfs writes it
}

// The PCI domain may be missing, as in lspci's output, or have eight digits, as in nvidia-smi's.
const pciAddress = `(?:(?:0000)?([[:xdigit:]]{4}):)?([[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7])`

var gpuPair = regexp.MustCompile(`^([^=\s]+)\s*=\s*(?:([0-9]{1,3})|` + pciAddress + `)$`)

func parseGPUPair(s string) (GPUPair, error) {
	match := gpuPair.FindStringSubmatch(s)
	if match == nil {
		return GPUPair{}, fmt.Errorf("%q is not an adapter and its GPU, such as mlx5_0=1 or mlx5_0=0000:1b:00.0", s)
	}
	adapter, number, domain, function := match[1], match[2], match[3], match[4]
	if number != "" {
		return GPUPair{adapter, number}, nil
	}
	if domain == "" {
		domain = "0000"
	}
	return GPUPair{adapter, strings.ToLower(domain + ":" + function)}, nil
}
