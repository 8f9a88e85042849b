package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linktest/cgo/internal/contract"
	"linktest/tests/harness"
)

// witness shows what a real header says. The assertions are what api.h relies on.
const witness = `
#include <mpi.h>
#include <stdint.h>
_Static_assert(MPI_SUCCESS == 0, "success");
_Static_assert(sizeof(MPI_Request) <= sizeof(void *), "request");
_Static_assert(MPI_MAX_LIBRARY_VERSION_STRING <= 8192 && MPI_MAX_ERROR_STRING <= 512, "texts");
uintptr_t constants[6];
__attribute__((constructor)) static void fill(void) {
    constants[0] = (uintptr_t)MPI_COMM_WORLD;
    constants[1] = (uintptr_t)MPI_BYTE;
    constants[2] = (uintptr_t)MPI_INT;
    constants[3] = (uintptr_t)MPI_SUM;
    constants[4] = (uintptr_t)MPI_ERRORS_RETURN;
    constants[5] = (uintptr_t)MPI_STATUS_IGNORE;
}`

// TestConstantsMatchHeaders builds the witness with each MPI's compiler. Loading it brings
// that MPI along, and two must not meet, so each is looked at in a process of its own.
func TestConstantsMatchHeaders(t *testing.T) {
	if path := os.Getenv("LINKTEST_WITNESS"); path != "" {
		l, err := load(contract.Options{MPILibrary: path})
		if err != nil {
			t.Fatal(err)
		}
		if want := *(*constants)(l.Symbol("constants")); l.constants != want {
			t.Fatalf("%s: we have %#x, its header %#x", l.version, l.constants, want)
		}
		return
	}
	for _, compiler := range []string{"mpicc.openmpi", "mpicc.mpich", "mpicc_abi"} {
		t.Run(compiler, func(t *testing.T) {
			program, err := exec.LookPath(compiler)
			if err != nil && compiler == "mpicc_abi" {
				t.Skip("needs the mpicc_abi of MPICH 5 on PATH")
			}
			harness.Need(t, compiler)
			t.Setenv("MPICH_CC", "cc")
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "witness.c"), []byte(witness), 0o644); err != nil {
				t.Fatal(err)
			}
			harness.Run(t, dir, compiler, "-shared", "-fPIC", "-Wl,--no-as-needed,-rpath,"+filepath.Dir(program)+"/../lib",
				"-o", "witness.so", "witness.c").Want(t, 0)
			t.Setenv("LINKTEST_WITNESS", filepath.Join(dir, "witness.so"))
			harness.Run(t, dir, os.Args[0], "-test.run=^TestConstantsMatchHeaders$").Want(t, 0)
		})
	}
}

func TestIdentify(t *testing.T) {
	for text, want := range map[string]string{
		"Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4":            "Open MPI v4.1.4 / Open MPI",
		"MPICH Version:\t4.0.2\nMPICH Release date:\tThu Apr  7":            "MPICH 4.0.2 / MPICH",
		"MPI VERSION    : CRAY MPICH version 8.1.28.29 (ANL base 3.4a2)\n":  "CRAY MPICH version 8.1.28.29 (ANL base 3.4a2) / MPICH",
		"Intel(R) MPI Library 2021.10 for Linux* OS\n":                      "Intel(R) MPI Library 2021.10 for Linux* OS / MPICH",
		"MVAPICH2 Version      :\t2.3.7\nMVAPICH2 Release date :\tWed 2022": "MVAPICH2 2.3.7 / MPICH",
		"Some MPI 1.0": "Some MPI 1.0 / ",
	} {
		if version, f := identify(text); fmt.Sprint(version, " / ", f) != want {
			t.Errorf("%q is %q of %q, want %q", text, version, f, want)
		}
	}
}

// Else the system's MPICH would be measured in its place, and would even start under its mpirun.
func TestMVAPICHFindsItsOwnLibrary(t *testing.T) {
	prefix := t.TempDir()
	harness.Run(t, prefix, "install", "-D", "/dev/null", "lib/libmpi.so.0").Want(t, 0)
	found := candidates(launcher{filepath.Join(prefix, "bin/mpiexec.hydra"), mpich})
	if want := filepath.Join(prefix, "lib/libmpi.so.0"); len(found) != 1 || found[0] != want {
		t.Errorf("the choices are %s, want only %s", found, want)
	}
}

func TestLibraryFollowsLauncher(t *testing.T) {
	prefix := t.TempDir()
	for _, file := range []string{"bin/mpirun", "bin/ompi_info", "lib/libmpi.so.40"} {
		harness.Run(t, prefix, "install", "-D", "/dev/null", file).Want(t, 0)
	}
	t.Setenv("PATH", filepath.Join(prefix, "bin"))
	for variable, want := range map[string]string{
		"PMIX_RANK":            "/lib/libmpi.so.40",
		"OMPI_COMM_WORLD_SIZE": "/lib/libmpi.so.40",
		"PMI_RANK":             "libmpi.so.12",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "1")
			if got := strings.TrimPrefix(candidates(ownLauncher())[0], prefix); got != want {
				t.Errorf("first choice %s, want %s", got, want)
			}
		})
	}
}
