// Package shell writes command lines in which every word stays one word.
package shell

import (
	"regexp"
	"strings"
)

var plain = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// Join quotes each word for a POSIX shell where it needs it, and joins them with blanks.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !plain.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

// Split returns the words that Join was given.
func Split(line string) []string {
	var words []string
	for _, word := range joined.FindAllString(line, -1) {
		pieces := strings.Split(word, `'\''`)
		words = append(words, strings.TrimSuffix(strings.TrimPrefix(strings.Join(pieces, "'"), "'"), "'"))
	}
	return words
}

var joined = regexp.MustCompile(`'[^']*'(?:\\''[^']*')*|[^ ']+`)
