package keep

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"linktest/internal/base/exit"
)

// How the two kinds of result file begin.
const (
	sionMagic = "sion"
	hdf5Magic = "\x89HDF"
)

// CheckNoResult refuses the name of a result as that of another output.
func CheckNoResult(name string) error {
	if inUse(name) {
		return exit.Usagef("cannot write %s: %w; choose another name", name, ErrInUse)
	}
	info, _ := os.Stat(name)
	if info == nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return exit.Usagef("cannot tell whether the output would replace a result: %w", err)
	}
	defer file.Close()
	magic, err := io.ReadAll(io.LimitReader(file, int64(len(sionMagic))))
	if string(magic) == sionMagic || string(magic) == hdf5Magic {
		return exit.Usagef("%s is a result file, and would be overwritten; choose another name", name)
	}
	return err
}

// Replace makes a file whole or not at all, in place of any of that name that is not a result.
func Replace(name string, write func(*os.File) error) error {
	if err := CheckNoResult(name); err != nil {
		return err
	}
	// Writing a report may take so long that a result has appeared meanwhile.
	return replace(name, write, func() error { return CheckNoResult(name) })
}

// ReplaceResult makes a result file whole or not at all. It returns the name
// under which an existing file is kept, or "" if there was none.
func ReplaceResult(name string, write func(*os.File) error) (kept string, err error) {
	c, err := claim(name)
	if errors.Is(err, ErrInUse) {
		return "", exit.With(exit.Usage, ErrInUse)
	}
	if err != nil {
		return "", err
	}
	defer c.Release()
	err = replace(name, write, func() error {
		kept, err = Aside(name)
		return err
	})
	return kept, err
}

func replace(name string, write func(*os.File) error, makeWay func() error) error {
	file, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes what a failure left, and that failure is reported
	if err := write(file.File); err != nil {
		return err
	}
	if err := makeWay(); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// Aside renames a file, if there is one, to a name that has the time at which
// it was written. It returns that name, or "" if there was nothing to keep.
// The caller holds the claim to the name, or has checked that it is no result's.
func Aside(name string) (string, error) {
	info, _ := os.Lstat(name)
	if info == nil {
		return "", nil
	}
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension) + info.ModTime().Format(".20060102-150405")
	kept := stem + extension
	for n := 2; exists(kept); n++ {
		kept = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	if err := os.Rename(name, kept); err != nil {
		return "", fmt.Errorf("cannot keep the existing %s: %w", name, err)
	}
	return kept, nil
}
