package drain

import (
	"fmt"
	"strings"
	"unicode"

	"linktest/diagnose"
	"linktest/internal/base/shell"
)

const (
	// mark starts every reason that linktest gives.
	mark = "linktest:"
	// beforeFlags parts a reason's summary from the flags of its Source.
	beforeFlags = "; checked with "
)

// Source is what a drain rests on. The drain's reason holds it, so that a recheck can repeat the test.
type Source struct {
	File  string   // the result's absolute path
	Flags []string // of `linktest check`: the limits that are not in the file
}

// reason reads "linktest: host fault: SUMMARY; checked with FLAGS (FILE)".
func (s Source) reason(f *diagnose.Finding) string {
	text := strings.TrimSuffix(f.Summary, ".")
	if len(s.Flags) > 0 {
		text += beforeFlags + shell.Join(s.Flags...)
	}
	return oneLine(fmt.Sprintf("%s %s fault: %s (%s)", mark, f.Kind, text, s.File))
}

// sourceOf undoes reason. Its File is empty if the reason names none.
func sourceOf(reason string) Source {
	text, file, _ := strings.Cut(reason, " (/")
	file, closed := strings.CutSuffix(file, ")")
	if !closed {
		return Source{}
	}
	_, flags, _ := strings.Cut(text, beforeFlags)
	return Source{File: "/" + file, Flags: shell.Split(flags)}
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
