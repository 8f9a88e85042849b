package history

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"linktest/internal/base/keep"
	"linktest/internal/base/units"
)

const (
	entrySuffix = ".gob.gz"
	// keepUnused is how long an entry outlives its last use. One that is stale is never used again.
	keepUnused = 30 * 24 * time.Hour
)

// cache keeps observations in the user's cache folder. An entry is named by a digest of all that the verdict came
// from: the program, the units and the content of the file. A cache that is nil, or that fails, only costs time.
type cache struct {
	folder  string
	program []byte // its digest
}

func openCache() *cache {
	base, err := os.UserCacheDir()
	if err != nil {
		return nil
	}
	// Unlike its path, this is the running program even after an upgrade has replaced it.
	program := sha256.New()
	if err := copyFile(program, "/proc/self/exe"); err != nil {
		return nil
	}
	c := &cache{folder: filepath.Join(base, "linktest", "history"), program: program.Sum(nil)}
	// A home that does not exist is not made.
	for _, folder := range []string{base, filepath.Dir(c.folder), c.folder} {
		if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil
		}
	}
	return c
}

// entryFor returns the path of a result's entry, or "" if it can have none.
func (c *cache) entryFor(path string, style units.Style) string {
	if c == nil {
		return ""
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%x %q ", c.program, style)
	if copyFile(digest, path) != nil {
		return ""
	}
	// A SION file may go on in further ones.
	for part := 1; ; part++ {
		if copyFile(digest, fmt.Sprintf("%s.%06d", path, part)) != nil {
			return filepath.Join(c.folder, fmt.Sprintf("%x%s", digest.Sum(nil), entrySuffix))
		}
	}
}

func copyFile(w io.Writer, path string) error {
	// Opening a pipe could wait for ever.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return errors.Join(err, fs.ErrInvalid)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// load returns nil if an entry is missing or damaged.
func load(entry string) *observation {
	packed, err := os.ReadFile(entry)
	if err != nil {
		return nil
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(unpacker) // to the end, where the checksum is
	o := new(observation)
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(o) != nil {
		return nil
	}
	_ = os.Chtimes(entry, time.Time{}, time.Now()) // else it is pruned, and made anew
	return o
}

func store(entry string, o *observation) {
	_ = keep.Replace(entry, func(file *os.File) error { // else the result is judged again
		packer := gzip.NewWriter(file)
		return errors.Join(gob.NewEncoder(packer).Encode(o), packer.Close())
	})
}

// prune removes the entries that have long not been used.
func (c *cache) prune() {
	if c == nil {
		return
	}
	entries, _ := fs.Glob(os.DirFS(c.folder), "*"+entrySuffix) // the pattern is valid
	for _, name := range entries {
		path := filepath.Join(c.folder, name)
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = os.Remove(path) // another process may have been first
		}
	}
}
