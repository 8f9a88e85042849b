package hdf5

// #cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
// #cgo LDFLAGS: -ldl
// #include <stdlib.h>
// #include "hdf5.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"
)

// ErrNoLibrary is the error of any use of this package on a host without libhdf5.
var ErrNoLibrary = errors.New("HDF5 files need the HDF5 library, 1.10 or later")

const (
	libraryVariable = "LINKTEST_HDF5_LIBRARY"
	lockingVariable = "HDF5_USE_FILE_LOCKING"
)

// The library has one state for the process, and most builds of it are not thread-safe.
var (
	lock sync.Mutex
	load = sync.OnceValue(func() error {
		// The library's locks fail on many NFS and Lustre mounts, and no file here has two writers.
		if _, set := os.LookupEnv(lockingVariable); !set {
			_ = os.Setenv(lockingVariable, "FALSE") // fails only for a malformed name
		}
		if path := os.Getenv(libraryVariable); path != "" {
			if err := loadNamed(path); err != nil {
				return fmt.Errorf("%w; %s: %w", ErrNoLibrary, libraryVariable, err)
			}
			return nil
		}
		// Debian marks its build as serial. The numbers are those of 1.10.0 to 2.0.
		for _, number := range []string{"", ".320", ".310", ".200", ".103", ".102", ".101", ".100"} {
			if loadNamed("libhdf5.so"+number) == nil || loadNamed("libhdf5_serial.so"+number) == nil {
				return nil
			}
		}
		return fmt.Errorf("%w; install it, load its module, or set %s to the path of libhdf5.so", ErrNoLibrary, libraryVariable)
	})
)

// Load reports whether the library can be used.
func Load() error { return load() }

func loadNamed(soname string) error {
	_, err := call(soname, func(name *C.char) C.int { return C.h5_load(name) })
	return err
}

// call runs one function of the library, which is given name as a C string.
func call[T C.int | C.h5_id](name string, function func(*C.char) T) (T, error) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	lock.Lock()
	defer lock.Unlock()
	result := function(text)
	if result < 0 {
		message := C.GoString(C.h5_error())
		// A failed system call is told in two lines of internals, around its cause.
		if _, rest, found := strings.Cut(message, "error message = '"); found {
			message, _, _ = strings.Cut(rest, "'")
		}
		return result, errors.New(message)
	}
	return result, nil
}
