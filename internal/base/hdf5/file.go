package hdf5

// #include <stdlib.h>
// #include "hdf5.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"
)

// Magic is how an HDF5 file begins.
const Magic = "\x89HDF\r\n\x1a\n"

// File is an open HDF5 file.
type File struct{ ids []C.h5_id } // the file, then its open arrays

// Open opens a file for reading the attributes and arrays of the given names.
// It first tries them in a child process, since a damaged file can crash the library.
func Open(path string, names ...string) (*File, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	list := C.CString(strings.Join(names, " "))
	defer C.free(unsafe.Pointer(list))
	if _, err := call(path, func(path *C.char) C.int { return C.h5_rehearse(path, list) }); err != nil {
		return nil, err
	}
	return open(path, 0)
}

// Create makes a file, or empties one.
func Create(path string) (*File, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	return open(path, 1)
}

func open(path string, create C.int) (*File, error) {
	id, err := call(path, func(name *C.char) C.h5_id { return C.h5_open(name, create) })
	if err != nil {
		return nil, err
	}
	return &File{[]C.h5_id{id}}, nil
}

// Close closes the file and its arrays.
func (f *File) Close() (err error) {
	for _, id := range slices.Backward(f.ids) {
		_, failure := call("", func(*C.char) C.int { return C.h5_close(id) })
		err = errors.Join(err, failure)
	}
	f.ids = nil
	return err
}

func about(what, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", what, name, err)
}

// Set adds an attribute to the root group. The value is an int64, a bool or a string.
func (f *File) Set(name string, value any) error {
	var kind C.enum_h5_type
	var pointer unsafe.Pointer
	switch v := value.(type) {
	case int64:
		kind, pointer = C.H5_INT64, unsafe.Pointer(&v)
	case bool:
		kind, pointer = C.H5_BOOL, unsafe.Pointer(&v)
	case string:
		text := C.CString(v)
		defer C.free(unsafe.Pointer(text))
		kind, pointer = C.H5_STRING, unsafe.Pointer(&text)
	default:
		return about("attribute", name, fmt.Errorf("a %T cannot be stored", value))
	}
	_, err := call(name, func(name *C.char) C.int { return C.h5_set(f.ids[0], name, kind, pointer) })
	return about("attribute", name, err)
}

// Int reads an attribute of the root group that is a number, or a bool as 0 or 1.
func (f *File) Int(name string) (value int64, err error) {
	_, err = call(name, func(name *C.char) C.int { return C.h5_get(f.ids[0], name, (*C.int64_t)(&value)) })
	return value, about("attribute", name, err)
}

// Name is a text of fixed length, padded with zeros.
type Name [C.H5_NAME_BYTES]byte

// Element is what an array can hold.
type Element interface{ float32 | int64 | Name }

// Array is a data set in the root group. It is safe for concurrent use.
type Array[T Element] struct {
	Shape []uint64
	id    C.h5_id
	name  string
}

func typeOf[T Element]() C.enum_h5_type {
	switch any(*new(T)).(type) {
	case float32:
		return C.H5_FLOAT32
	case int64:
		return C.H5_INT64
	}
	return C.H5_NAME
}

// CreateArray adds an array of up to three dimensions.
func CreateArray[T Element](f *File, name string, shape ...uint64) (*Array[T], error) {
	return newArray[T](f, name, shape, func(name *C.char) C.h5_id {
		return C.h5_create_array(f.ids[0], name, typeOf[T](), C.int(len(shape)), (*C.uint64_t)(&shape[0]))
	})
}

// OpenArray opens an array that has the given number of dimensions, at most three.
func OpenArray[T Element](f *File, name string, dimensions int) (*Array[T], error) {
	shape := make([]uint64, dimensions)
	return newArray[T](f, name, shape, func(name *C.char) C.h5_id {
		return C.h5_open_array(f.ids[0], name, C.int(dimensions), (*C.uint64_t)(&shape[0]))
	})
}

func newArray[T Element](f *File, name string, shape []uint64, open func(*C.char) C.h5_id) (*Array[T], error) {
	id, err := call(name, open)
	if err != nil {
		return nil, about("data set", name, err)
	}
	f.ids = append(f.ids, id)
	return &Array[T]{shape, id, name}, nil
}

// Read fills data with whole rows of the first dimension, from the row first on.
func (a *Array[T]) Read(first int, data []T) error { return a.move(first, data, 0) }

// Write is the reverse of Read.
func (a *Array[T]) Write(first int, data []T) error { return a.move(first, data, 1) }

func (a *Array[T]) move(first int, data []T, write C.int) error {
	rows := uint64(len(data))
	for _, extent := range a.Shape[1:] {
		rows /= max(extent, 1)
	}
	_, err := call("", func(*C.char) C.int {
		return C.h5_move_rows(a.id, typeOf[T](), C.uint64_t(first), C.uint64_t(rows), unsafe.Pointer(unsafe.SliceData(data)), write)
	})
	return about("data set", a.name, err)
}
