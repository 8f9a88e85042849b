// Package version names this release and this build.
package version

import "runtime/debug"

// Number is recorded in result files and printed by --version.
const Number = "1.1.0"

// commitDigits are enough to find a commit.
const commitDigits = 12

// Commit returns the git commit that the program was built from, with "-modified" if the checkout differed from it.
// It is empty for a build without git.
func Commit() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	return commitOf(info.Settings)
}

func commitOf(settings []debug.BuildSetting) string {
	var revision, suffix string
	for _, s := range settings {
		switch {
		case s.Key == "vcs.revision":
			revision = s.Value[:min(len(s.Value), commitDigits)]
		case s.Key == "vcs.modified" && s.Value == "true":
			suffix = "-modified"
		}
	}
	if revision == "" {
		return ""
	}
	return revision + suffix
}

// Describe words a release and its commit, which may be empty.
func Describe(number, commit string) string {
	if commit == "" {
		return number
	}
	return number + " (commit " + commit + ")"
}
