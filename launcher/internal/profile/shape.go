package profile

import (
	"fmt"
	"regexp"
	"strings"
)

// The TOML library takes memory by the square of a key's depth. A real profile
// has keys of two parts, lists that are not nested, and under a hundred keys.
const (
	maxKeyParts = 8
	maxNesting  = 8
	maxKeys     = 2000 // with tables and lists
)

// stringOrComment matches what may hold any character without giving the profile a shape.
// A string that is not closed matches too, which keeps the search linear.
var stringOrComment = regexp.MustCompile(strings.Join([]string{
	`"""(?s:\\.|\\\z|[^\\])*?(?:"{3,5}|\z)`,
	`'''(?s:.)*?(?:'{3,5}|\z)`,
	`"(?:\\.|[^"\\\n])*"?`,
	`'[^'\n]*'?`,
	`#.*`,
}, "|"))

// checkShape refuses a text that is past the limits, before the library sees it.
func checkShape(text string) error {
	bare := stringOrComment.ReplaceAllStringFunc(text, func(found string) string {
		return strings.Repeat("\n", strings.Count(found, "\n"))
	})
	line, parts, nesting, keys := 1, 1, 0, 0
	for _, character := range bare {
		switch character {
		case '.':
			parts++
		case '\n':
			line, parts = line+1, 1
		case ',':
			parts = 1
		case '=':
			keys, parts = keys+1, 1
		case '[', '{':
			keys, nesting = keys+1, nesting+1
		case ']', '}':
			nesting = max(nesting-1, 0)
		}
		switch {
		case parts > maxKeyParts:
			return fmt.Errorf("line %d: a key may have %d parts at most, and text with dots goes in quotes",
				line, maxKeyParts)
		case nesting > maxNesting:
			return fmt.Errorf("line %d: tables and lists may be nested %d deep at most", line, maxNesting)
		case keys > maxKeys:
			return fmt.Errorf("line %d: a profile may have %d keys, tables and lists at most", line, maxKeys)
		}
	}
	return nil
}
