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
	"linktest/launcher/internal/resultfile"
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
	program, err := resultfile.Digest("/proc/self/exe")
	if err != nil {
		return nil
	}
	c := &cache{folder: filepath.Join(base, "linktest", "history"), program: program}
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
	sum, err := resultfile.Digest(path)
	if err != nil {
		return ""
	}
	name := fmt.Appendf(nil, "%x %q ", c.program, style)
	// A SION file may go on in further ones.
	for part := 1; err == nil; part++ {
		name = append(name, sum...)
		sum, err = resultfile.Digest(fmt.Sprintf("%s.%06d", path, part))
	}
	return filepath.Join(c.folder, fmt.Sprintf("%x%s", sha256.Sum256(name), entrySuffix))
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
