package mpi

/*
#include "link.h"
*/
import "C"

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
)

// family is whose launcher and variables a library obeys.
type family string

const (
	openMPI family = "Open MPI"
	mpich   family = "MPICH" // and Intel MPI, Cray MPICH, MVAPICH and ParaStation MPI
)

const (
	mpichWorld     = 0x44000000
	mvapichSoname  = "libmpi.so.0" // of MVAPICH 4
	standardSoname = "libmpi_abi.so.1"
)

// remedy tells what to do when a library does not load. One that is there mostly fails because
// another mode has loaded an older UCX or libfabric than the one beside it.
func remedy(library string) string {
	if filepath.IsAbs(library) && exists(library) {
		return "load your MPI's module or put " + filepath.Dir(library) + " on LD_LIBRARY_PATH, " +
			"so that every mode takes the libraries that it was built with"
	}
	return "load your MPI's module, install one (openmpi-bin or mpich), or name its library with --mpi-library"
}

// sonames returns the names of a family's libraries, or those of all families for none.
func (f family) sonames() []string {
	switch f {
	case openMPI:
		return []string{"libmpi.so.40", "libmpi.so.20"}
	case mpich:
		return []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi_gnu.so.12", mvapichSoname}
	}
	return slices.Concat(openMPI.sonames(), mpich.sonames())
}

// constants are the values that differ between ABIs.
type constants struct{ world, byteType, intType, sum, errorsReturn, statusIgnore uintptr }

// library is a loaded MPI.
type library struct {
	*dl.Library
	api       *C.struct_lt_mpi
	constants constants
	family    family
	version   string // such as "Open MPI v4.1.4"
	noGTL     error  // why Cray's GPU transport layer did not load, if it is switched on
}

// candidates lists the libraries that suit a launcher: those of its own installation, if it has any.
// Another of the family would start under it too, and be measured in its place.
func candidates(starter launcher) []string {
	names := append(starter.family.sonames(), standardSoname)
	if starter.path == "" {
		return names
	}
	var own []string
	for _, name := range names {
		for _, folder := range []string{"lib", "lib64", "lib/release"} {
			if path := filepath.Join(filepath.Dir(starter.path), "..", folder, name); exists(path) {
				own = append(own, path)
			}
		}
	}
	if len(own) == 0 {
		return names
	}
	return own
}

// load finds the same library each time that a process calls it.
func load(o contract.Options) (*library, error) {
	names := []string{o.MPILibrary}
	if o.MPILibrary == "" {
		names = candidates(ownLauncher())
	}
	noGTL := loadGTL()
	file, err := dl.Open(remedy(names[0]), names...)
	if err != nil {
		return nil, err
	}
	l := &library{Library: file, api: new(C.struct_lt_mpi), noGTL: noGTL}
	if err := file.Fill(unsafe.Pointer(l.api), C.LT_MPI_NAMES); err != nil {
		return nil, err
	}
	var text [C.LT_MPI_VERSION_BYTES]C.char
	C.lt_mpi_version(l.api, &text[0])
	l.version, l.family = identify(C.GoString(&text[0]))
	if l.family == "" {
		return nil, fmt.Errorf("%s calls itself %q, which is of neither Open MPI's nor MPICH's family", file.Path, l.version)
	}
	l.constants = l.abi()
	l.api.world, l.api.byte = C.lt_handle(l.constants.world), C.lt_handle(l.constants.byteType)
	l.api.errors_return, l.api.status_ignore = C.lt_handle(l.constants.errorsReturn), C.lt_handle(l.constants.statusIgnore)
	l.api.integer, l.api.sum = C.lt_handle(l.constants.intType), C.lt_handle(l.constants.sum)
	l.api.int_handles = l.constants.world == mpichWorld
	l.api.set_yield = (*[0]byte)(l.Symbol("opal_progress_set_yield_when_idle"))
	return l, nil
}

// identify reads what MPI_Get_library_version gives.
func identify(text string) (version string, f family) {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	line, _, _ = strings.Cut(line, ",")
	version = strings.Join(strings.Fields(strings.NewReplacer("MPI VERSION", "", "Version", "", ":", "").Replace(line)), " ")
	switch has := func(name string) bool { return strings.Contains(text, name) }; {
	case has("Open MPI"):
		return version, openMPI
	case has("MPICH"), has("MVAPICH"), has("Intel(R) MPI"), has("ParaStation"):
		return version, mpich
	}
	return version, ""
}

func (l *library) abi() constants {
	if query := l.Symbol("MPI_Abi_get_version"); query != nil && C.lt_mpi_standard(query) != 0 {
		return constants{world: 0x101, byteType: 0x247, intType: 0x209, sum: 0x21, errorsReturn: 0x143}
	}
	if l.family == mpich {
		return constants{world: mpichWorld, byteType: 0x4c00010d, intType: 0x4c000405, sum: 0x58000003,
			errorsReturn: 0x54000001, statusIgnore: 1}
	}
	address := func(name string) uintptr { return uintptr(l.Symbol(name)) }
	return constants{world: address("ompi_mpi_comm_world"), byteType: address("ompi_mpi_byte"),
		intType: address("ompi_mpi_int"), sum: address("ompi_mpi_op_sum"),
		errorsReturn: address("ompi_mpi_errors_return")}
}

// check turns MPI's code into an error.
func (l *library) check(call string, code C.int) error {
	if code == 0 {
		return nil
	}
	var text [C.LT_MPI_ERROR_BYTES]C.char
	C.lt_mpi_explain(l.api, code, &text[0])
	return fmt.Errorf("%s: %s", call, C.GoString(&text[0]))
}
