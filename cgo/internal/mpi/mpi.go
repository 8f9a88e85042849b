// Package mpi moves messages with the MPI library that is found at run time.
// It needs no MPI to be built: api.h and library.go hold what the headers would give.
package mpi

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -Wall -Wextra -Wno-unused-parameter -Werror
#include <stdlib.h>
#include "link.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
	"linktest/cgo/internal/hca"
	"linktest/cgo/internal/ucp"
	"linktest/internal/facts/machine"
)

// farewell bounds MPI_Finalize after a failure, when some rank may never call it.
const farewell = 3 * time.Second

// Transport describes mode mpi.
func Transport() contract.Transport {
	return contract.Transport{
		Name:     "mpi",
		Taints:   true,
		TakesGPU: true,
		Links:    contract.MaxLinks,
		Library:  describe,
		Open:     open,
		World:    &contract.World{SrunPlugin: srunPlugin, Launcher: launch, Broadcast: broadcast},
	}
}

func describe(o contract.Options) (string, error) {
	l, err := load(o)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s (%s)", l.version, l.Path), nil
}

// interfaceVariable names the interface of the family's TCP path.
func (f family) interfaceVariable() string {
	if f == openMPI {
		return "OMPI_MCA_btl_tcp_if_include"
	}
	return "UCX_NET_DEVICES"
}

// confine keeps each layer that an MPI may be built on to the user's adapters or interface.
func confine(o contract.Options, iface string) {
	if devices := ucp.NetDevices(machine.Sys(), o.Devices, iface); devices != "" {
		dl.SetDefault("UCX_NET_DEVICES", devices)
	}
	if iface == "" {
		return
	}
	if !isSet("OMPI_MCA_btl_tcp_if_exclude") { // Open MPI refuses to have both
		dl.SetDefault("OMPI_MCA_btl_tcp_if_include", iface)
	}
	for _, variable := range []string{"FI_TCP_IFACE", "FI_SOCKETS_IFACE", "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE"} {
		dl.SetDefault(variable, iface)
	}
}

// join initialises MPI, the first time, and checks that its world is the run's.
func join(o contract.Options, iface string, rank, ranks int) (*library, error) {
	l, err := load(o)
	if err != nil {
		return nil, err
	}
	if C.lt_mpi_finalized(l.api) != 0 {
		return nil, errors.New("MPI cannot be started twice in one process")
	}
	// Open MPI would end the process with a page of text.
	if l.family == openMPI && isSet("SLURM_STEP_ID") && !isSet("OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_FD") {
		return nil, fmt.Errorf("%s cannot find the other ranks: use `srun --mpi=pmix` or `linktest run`", l.version)
	}
	if err := l.doWithoutGTL(o); err != nil {
		return nil, err
	}
	confine(o, iface)
	ucp.NeverBlock()
	hca.RaiseMemlock()
	dl.SetDefault("PSM2_MULTI_EP", "1") // mode psm2 may follow
	var ownRank, size, code C.int
	dl.KeepSignals(func() { code = C.lt_mpi_join(l.api, &ownRank, &size) })
	if err := l.check("MPI_Init", code); err != nil {
		return nil, err
	}
	if int(ownRank) != rank || int(size) != ranks {
		return nil, fmt.Errorf("%s (%s) makes this process rank %d of %d, but it was started as rank %d of %d: "+
			"the library does not match the launcher; name the right one with --mpi-library, or give srun the right --mpi",
			l.version, l.Path, ownRank, size, rank, ranks)
	}
	return l, nil
}

// localInterface returns the name of the first interface that fits a list of names and subnets, or "".
func localInterface(list string) string {
	interfaces, _ := net.Interfaces() // without any, the run is refused later and with a better message
	for want := range strings.SplitSeq(list, ",") {
		_, subnet, _ := net.ParseCIDR(want)
		inSubnet := func(address net.Addr) bool {
			ip, ok := address.(*net.IPNet)
			return ok && subnet != nil && subnet.Contains(ip.IP)
		}
		for _, i := range interfaces {
			if addresses, _ := i.Addrs(); len(addresses) > 0 && i.Name == want || slices.ContainsFunc(addresses, inSubnet) {
				return i.Name
			}
		}
	}
	return ""
}

func broadcast(o contract.Options, interfaces string, rank, ranks int, data []byte) error {
	l, err := join(o, localInterface(interfaces), rank, ranks)
	if err != nil {
		return err
	}
	shared := C.CBytes(data) // the library may register the memory, and keep it so
	defer C.free(shared)
	code := C.lt_mpi_broadcast(l.api, shared, C.int(len(data)))
	copy(data, unsafe.Slice((*byte)(shared), len(data)))
	return l.check("MPI_Bcast", code)
}

func open(config contract.Config) (*contract.Endpoint, error) {
	if config.Shared {
		dl.SetDefault("OMPI_MCA_mpi_yield_when_idle", "1")
		dl.SetDefault("MPIR_CVAR_POLLS_BEFORE_YIELD", "1")
	}
	var iface string
	if config.InterfaceChosen {
		iface = config.Interface
	}
	l, err := join(config.Options, iface, config.Rank, config.Ranks)
	if err != nil {
		return nil, err
	}
	if config.GPUMemory && !l.knowsCUDA() {
		l.leave(false)
		return nil, fmt.Errorf("%s (%s) is not CUDA-aware, or has that switched off, so it cannot take --use-gpu-memory", l.version, l.Path)
	}
	endpoint := unsafe.Pointer(C.lt_mpi_new(l.api, C.int(config.Rank)))
	if endpoint == nil {
		return nil, errors.New("out of memory")
	}
	config.Attach(endpoint)
	// MPI does not say which adapter it takes, so one is named only if it had no choice.
	device := contract.Device{Name: os.Getenv(l.family.interfaceVariable()), NUMA: -1}
	return &contract.Endpoint{C: endpoint, Device: device, Close: func(clean bool) {
		C.free(endpoint)
		l.leave(clean)
	}}, nil
}

// knowsCUDA must follow MPI_Init. Of a library without the query, the switch that turns
// its GPU support on is the only sign.
func (l *library) knowsCUDA() bool {
	if query := l.Symbol("MPIX_Query_cuda_support"); query != nil {
		return C.lt_mpi_query(query) != 0
	}
	return os.Getenv("MPICH_GPU_SUPPORT_ENABLED") == "1" || os.Getenv("MV2_USE_CUDA") == "1" || os.Getenv("I_MPI_OFFLOAD") == "1"
}

// leave calls MPI_Finalize even after a failure, since mpirun takes an exit without it for
// a crash and kills the other ranks. It waits for all of them, so then it gets a thread of its own.
func (l *library) leave(clean bool) {
	if clean {
		C.lt_mpi_finalize(l.api)
		return
	}
	// With a peer gone, MPICH's aborts the job; and srun's PMI-2 does not miss the call.
	if l.family == mpich && !isSet("MPI_LOCALNRANKS") {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		C.lt_mpi_finalize(l.api)
	}()
	select {
	case <-done:
	case <-time.After(farewell):
	}
}
