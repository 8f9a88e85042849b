// Package keep saves an existing result from being overwritten.
package keep

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Aside renames a file, if there is one, to a name that has the time at which
// it was written. It returns that name, or "" if there was nothing to keep.
func Aside(name string) (string, error) {
	info, _ := os.Lstat(name)
	if info == nil {
		return "", nil
	}
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension) + info.ModTime().Format(".20060102-150405")
	kept := stem + extension
	for n := 2; ; n++ {
		if _, err := os.Lstat(kept); err != nil {
			break
		}
		kept = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	if err := os.Rename(name, kept); err != nil {
		return "", fmt.Errorf("cannot keep the existing %s: %w", name, err)
	}
	return kept, nil
}
