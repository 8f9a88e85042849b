package mpi

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
)

// With this variable set to 1, as site modules do, Cray's MPI_Init aborts unless a GPU
// transport layer (GTL) was loaded before the MPI library. Cray's compilers link one in.
const gpuSwitch = "MPICH_GPU_SUPPORT_ENABLED"

func (l *library) isCray() bool { return strings.Contains(l.version, "CRAY") }

// loadGTL loads the layer for this node's GPUs if it is switched on. That for the other
// vendor's GPUs does not load, for want of their driver.
func loadGTL() error {
	if os.Getenv(gpuSwitch) != "1" {
		return nil
	}
	var names []string
	for _, soname := range []string{"libmpi_gtl_cuda.so.0", "libmpi_gtl_hsa.so.0"} {
		if root := os.Getenv("CRAY_MPICH_ROOTDIR"); root != "" {
			names = append(names, filepath.Join(root, "gtl", "lib", soname))
		}
		names = append(names, soname)
	}
	_, err := dl.Open("load the site's cray-mpich and GPU modules", names...)
	return err
}

// doWithoutGTL keeps Cray's MPI_Init from aborting where the layer did not load.
func (l *library) doWithoutGTL(o contract.Options) error {
	if !l.isCray() || l.noGTL == nil {
		return nil
	}
	if o.GPUMemory {
		return fmt.Errorf("%s cannot take --use-gpu-memory without its GPU transport layer: %w", l.version, l.noGTL)
	}
	return os.Setenv(gpuSwitch, "0")
}
