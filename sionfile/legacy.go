package sionfile

import (
	"os"
	"path/filepath"

	"linktest/results"
	"linktest/sionfile/internal/legacy"
)

// WriteLinkTest12 writes a sweep to an empty file as LinkTest 1.2 would have. That layout
// holds N² means as float32, with 0 for a cell without a result, and up to N retests.
func WriteLinkTest12(file *os.File, run *results.Run, sweep int) error {
	return legacy.Write(file, filepath.Base(file.Name()), run, sweep)
}
