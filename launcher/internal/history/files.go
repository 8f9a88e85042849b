package history

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/resultfile"
	"linktest/results"
)

// cellsPerRank of a sweep are studied besides its extremes, failures and retests, which is
// all the cells of a small run. A large one costs a tenth of what `check` spends on it.
const (
	cellsPerRank = 16
	fewestCells  = 4096
)

func sampleFor(run *results.Run) int { return max(cellsPerRank*len(run.Ranks), fewestCells) }

// IsFolder reports whether a path names a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// listFiles returns the files among the paths, and the results in and below the folders.
func listFiles(paths []string) ([]string, error) {
	var files []string
	named := map[string]bool{}
	for _, path := range paths {
		whole, err := filepath.Abs(path)
		if err == nil {
			_, err = os.Stat(path)
		}
		switch {
		case err != nil:
			return nil, exit.With(exit.Usage, err)
		case named[whole]:
			return nil, exit.Usagef("%s was given twice", path)
		case IsFolder(path):
			files = append(files, resultsIn(path)...)
		default:
			files = append(files, filepath.Clean(path))
		}
		named[whole] = true
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// resultsIn also returns the folders that it cannot read, so that they are named as passed over.
func resultsIn(folder string) []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		isResult := slices.Contains([]string{".sion", ".h5", ".hdf5"}, strings.ToLower(filepath.Ext(name)))
		isResult = isResult || resultfile.IsCSV(name) && !isExport(filepath.Join(folder, name))
		switch {
		case err == nil && hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil, isResult && !hidden && !entry.IsDir():
			files = append(files, filepath.Join(folder, name))
		}
		return nil
	})
	return files
}

// isExport reports whether a CSV file lies beside a result of the same name, which holds the same run.
func isExport(path string) bool {
	_, err := os.Stat(strings.TrimSuffix(path, filepath.Ext(path)) + ".sion")
	return err == nil
}

// openWhole opens a result, unless it is damaged or was not closed.
func openWhole(path string) (*results.Run, func() error, error) {
	if IsFolder(path) {
		return nil, nil, errors.New("the folder cannot be read")
	}
	run, closeFile, err := resultfile.Open(path)
	if err == nil && len(run.Warnings) > 0 {
		return nil, nil, errors.Join(errors.New(run.Warnings[0]), closeFile())
	}
	return run, closeFile, err
}

// stamp places a result in time.
type stamp struct {
	Started, Written time.Time
	Resumed          bool
	Dated            bool // Started is the run's own; else it is taken from the file's name or time

	path string
}

func stampOf(run *results.Run, path string) stamp {
	s := stamp{Started: run.Started, Written: run.Written, Resumed: len(run.Sittings) > 0, Dated: !run.Started.IsZero()}
	return s.at(path)
}

// at returns the stamp of the same run in another file.
func (s stamp) at(path string) stamp {
	s.path = path
	if info, err := os.Stat(path); err == nil && !s.Dated {
		s.Started = info.ModTime()
	}
	if day, err := dayInName(path); err == nil && !s.Dated && resultfile.IsCSV(path) {
		s.Started = day
	}
	return s
}

var isoDay = regexp.MustCompile(`(?:^|\D)(20\d\d)-?(\d\d)-?(\d\d)(?:\D|$)`)

// dayInName reads 2026-01-05 or 20260105 in the name of a file. Unlike the time of the file, it survives a copy.
func dayInName(path string) (time.Time, error) {
	parts := isoDay.FindStringSubmatch(filepath.Base(path))
	if parts == nil {
		return time.Time{}, errors.New("the name has no date")
	}
	return time.ParseInLocation(time.DateOnly, strings.Join(parts[1:], "-"), time.Local)
}

func (s stamp) compare(other stamp) int {
	return cmp.Or(s.Started.Compare(other.Started), s.Written.Compare(other.Written), cmp.Compare(s.path, other.path))
}

// isCopyOf reports whether two files hold the same run.
func (s stamp) isCopyOf(other stamp) bool {
	return s.Dated && s.Started.Equal(other.Started) && s.Written.Equal(other.Written)
}
