package version

import (
	"runtime/debug"
	"testing"
)

func TestABuildIsNamedByItsCommitIfItHasOne(t *testing.T) {
	revision := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}
	clean := debug.BuildSetting{Key: "vcs.modified", Value: "false"}
	modified := debug.BuildSetting{Key: "vcs.modified", Value: "true"}
	for want, settings := range map[string][]debug.BuildSetting{
		"1.1.0":                                {modified},
		"1.1.0 (commit 0123456789ab)":          {revision, clean},
		"1.1.0 (commit 0123456789ab-modified)": {revision, modified},
	} {
		if got := Describe("1.1.0", commitOf(settings)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
