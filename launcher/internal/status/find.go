package status

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linktest/launcher/internal/resultfile"
)

// Announcement is how a run in a job names its result in the job's output. The path follows.
const Announcement = "the result goes to "

// logBytes of a job's output are searched for the announcement.
const logBytes = 64 << 20

// FindResult returns the result of a job, or "": the last that its output names, else the newest in one of the folders.
func FindResult(job, output string, folders ...string) string {
	candidates := announced(output)
	slices.Reverse(candidates)
	for _, folder := range folders {
		candidates = append(candidates, newestFirst(folder)...)
	}
	for _, path := range candidates {
		run, closeFile, err := resultfile.Open(path)
		if err != nil {
			continue
		}
		_ = closeFile() // only read
		if run.Job.ID == job {
			return path
		}
	}
	return ""
}

func announced(output string) (paths []string) {
	if info, err := os.Stat(output); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(output)
	if err != nil {
		return nil
	}
	defer file.Close()
	for lines := bufio.NewScanner(io.LimitReader(file, logBytes)); lines.Scan(); {
		if path, found := strings.CutPrefix(lines.Text(), "linktest: "+Announcement); found {
			paths = append(paths, path)
		}
	}
	return paths
}

func newestFirst(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // one that cannot be read has none
	written := map[string]time.Time{}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && filepath.Ext(entry.Name()) == ".sion" {
			path := filepath.Join(folder, entry.Name())
			paths, written[path] = append(paths, path), info.ModTime()
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return written[b].Compare(written[a]) })
	return paths
}
