// Package dl opens a fabric's library at run time, and keeps it off the process's signal handlers.
package dl

/*
#cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter -Werror
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "load.h"
*/
import "C"

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"
)

// Library is a shared library. It stays loaded, since its threads and exit handlers may outlive any use.
type Library struct {
	Path   string // the file that the loader chose
	handle unsafe.Pointer
}

// Open loads the first of the candidates, sonames or paths, that loads.
// The remedy ends the error if none does, as in "install libucx0".
func Open(remedy string, candidates ...string) (*Library, error) {
	// One library loads another, so each is told, whichever is asked for.
	SetDefault("UCX_ERROR_SIGNALS", "")
	SetDefault("UCX_DEBUG_SIGNO", "0")
	SetDefault("UCX_LOG_FILE", "stderr")        // stdout is for results
	SetDefault("UCX_WARN_UNUSED_ENV_VARS", "n") // some that we set are for paths that a rank may not have
	SetDefault("IPATH_NO_BACKTRACE", "1")

	var broken string
	for _, candidate := range candidates {
		handle, text := load(candidate)
		if handle != nil {
			return &Library{Path: text, handle: handle}, nil
		}
		if !strings.HasPrefix(text, candidate+": cannot open") {
			broken = cmp.Or(broken, "cannot load "+candidate+": "+text)
		}
	}
	return nil, fmt.Errorf("%s; %s", cmp.Or(broken, "cannot find "+strings.Join(candidates, " or ")), remedy)
}

// load returns a handle and a path, or nil and the loader's complaint.
func load(name string) (handle unsafe.Pointer, text string) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var buffer [4096]C.char
	KeepSignals(func() { handle = C.lt_dl_open(cName, &buffer[0], C.size_t(len(buffer))) })
	return handle, C.GoString(&buffer[0])
}

// Symbol returns the address of a function or variable, or nil if the library lacks it.
func (l *Library) Symbol(name string) unsafe.Pointer {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return C.dlsym(l.handle, cName)
}

// Table has room for the functions of any back end.
type Table [64]unsafe.Pointer

// Fill resolves names, which blanks separate, into a C structure that starts with as many
// function pointers. dl.h makes both from one list.
func (l *Library) Fill(table unsafe.Pointer, names string) error {
	list := strings.Fields(names)
	slots := unsafe.Slice((*unsafe.Pointer)(table), len(list))
	for i, name := range list {
		slots[i] = l.Symbol(name)
		if slots[i] == nil {
			return fmt.Errorf("%s lacks %s: it is too old, or not the library that its name suggests", l.Path, name)
		}
	}
	return nil
}

// KeepSignals makes a call, and then puts back every signal handler that it replaced.
// A library's initialisation belongs inside one.
func KeepSignals(call func()) {
	signals := new(C.struct_lt_dl_signals)
	C.lt_dl_save(signals)
	defer C.lt_dl_restore(signals)
	call()
}

// SetDefault sets a variable that a library reads, unless the user has set it.
func SetDefault(name, value string) {
	if _, set := os.LookupEnv(name); !set {
		_ = os.Setenv(name, value) // it fails only on a NUL or an empty name
	}
}

// Versioned follows a library's links to the file whose name carries its full version.
func Versioned(path string) string {
	file, _ := filepath.EvalSymlinks(path)
	return cmp.Or(file, path)
}
