package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAShellReadsTheWordsBack(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$(echo no)"`, "`echo no`", "line\nbreak", "*", "~", `back\slash`, "a;b"}
	out, err := exec.Command("sh", "-c", `printf '%s|' `+Join(words...)).Output()
	if want := strings.Join(words, "|") + "|"; string(out) != want || err != nil {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestSplitUndoesJoin(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", "'quoted'", "''", "line\nbreak", `back\`, "--focus=n[1-2]"}
	if got := Split(Join(words...)); !slices.Equal(got, words) {
		t.Errorf("got %q", got)
	}
}
